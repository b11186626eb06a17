"""What memcli does inside a running client: its answers to the events of Claude Code, Codex and pi."""
