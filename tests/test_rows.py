"""The quick way of reading the rows of a list equals the plain one."""

from infra.database import as_row
from models.messages import Message
from models.sessions import Session
from services import messages, session_lists
from tests.support.model_server import Call


async def test_listed_rows_equal_validated_ones(owner, model, monkeypatch):
    pairs = []
    for module, kind in ((session_lists, Session), (messages, Message)):

        def both(record, quick=module._read_listed, plain=as_row(kind)):  # noqa: B008
            pairs.append((quick(record), plain(record)))
            return pairs[-1][0]

        monkeypatch.setattr(module, "_read_listed", both)
    monkeypatch.setattr(session_lists, "_listing", session_lists._listing.__wrapped__)
    model.script([Call("update_plan", {"items": [{"text": "Look", "status": "DONE"}]})])
    await owner.ask("Plan")
    await owner.query("{ sessions { nodes { messages { nodes { id } } } } }")

    assert {type(quick) for quick, _ in pairs} == {Session, Message}
    for quick, plain in pairs:
        assert (quick, repr(quick)) == (plain, repr(plain))
