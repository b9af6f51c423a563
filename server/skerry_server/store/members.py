"""The table of a run's archive. A save writes only the networks that are new to it."""

import sqlite3

import msgspec

from skerry_common.interface import Interface
from skerry_common.network.file import to_json
from skerry_common.task import Candidate


def write_archive(
    database: sqlite3.Connection, members: list[Candidate], interface: Interface
) -> None:
    stored = {digest for (digest,) in database.execute("SELECT digest FROM archive")}
    present = {member.genome.digest(): member for member in members}
    gone = [(digest,) for digest in stored - present.keys()]
    database.executemany("DELETE FROM archive WHERE digest = ?", gone)
    for place, (digest, member) in enumerate(present.items()):
        row = place, member.score, msgspec.json.encode(member.measures).decode(), digest
        if digest in stored:
            query = "UPDATE archive SET place = ?, score = ?, measures = ? WHERE digest = ?"
            database.execute(query, row)
        else:
            database.execute(
                "INSERT INTO archive (place, score, measures, digest, links, network) "
                "VALUES (?, ?, ?, ?, ?, ?)",
                (*row, member.links, to_json(member.genome, interface).decode()),
            )
