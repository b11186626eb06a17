"""Files, processes and settings: what memcli needs from the machine, with no knowledge of transcripts."""
