"""The tables of a run's front and archive. A save writes only the networks that are new."""

import sqlite3

import msgspec

from skerry_common.interface import Interface
from skerry_common.network.file import to_json
from skerry_common.task import Candidate


def write_front(
    database: sqlite3.Connection,
    front: list[Candidate],
    interface: Interface,
    written: list[Candidate],
) -> None:
    stored = {member.links: member for member in written}
    sizes = msgspec.json.encode([member.links for member in front]).decode()
    database.execute(
        "DELETE FROM front WHERE links NOT IN (SELECT value FROM json_each(?))", [sizes]
    )
    for member in front:
        if stored.get(member.links) is not member:
            row = member.links, member.score, to_json(member.genome, interface).decode()
            database.execute("REPLACE INTO front VALUES (?, ?, ?)", row)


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
