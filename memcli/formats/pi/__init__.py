"""pi session files: a header, then entries. Version 1 is a flat list; from version 2 they form a tree."""

from memcli.formats.common.format import Format, Sample
from memcli.formats.pi.links import add_results, insert, relink
from memcli.formats.pi.reader import read
from memcli.jsonfile.values import Json, as_dict


def detect(sample: Sample) -> bool:
    return any(map(_is_entry, sample.records))


def _is_entry(record: Json) -> bool:
    if record.get("type") == "session":
        return "id" in record and ("cwd" in record or "version" in record)
    return record.get("type") == "message" and "role" in as_dict(record.get("message"))


FORMAT = Format("pi", "pi", detect, read, insert, add_results, relink, link_keys=("id", "parentId"))
