import itertools

from segmentlog.service import Call, Event, Result
from segmentlog.service.pairs import keeping_pairs
from sessionspec.service import values
from sessionspec.service.summaries import parts_a_pair

#: Capitals call, small letters answer, and a dot is text.
EVENTS = ["", ".", "A", "B", "a", "b", "AB", "aA", "aB", "A."]


def native(letter):
    kind = Call if letter.isupper() else Result
    return letter if letter == "." else kind(letter.lower(), "f", None)


def modelled(letter):
    kind = "call" if letter.isupper() else "result"
    return {"text": letter} if letter == "." else {kind: {"id": letter.lower()}}


def test_the_cut_is_the_latest_that_the_model_allows():
    for events in itertools.product(EVENTS, repeat=4):
        ours = [Event("a", tuple(map(native, parts)), id="e") for parts in events]
        theirs = [values.Event({"parts": list(map(modelled, parts))}) for parts in events]
        latest = 0
        for cut in range(5):
            latest = latest if parts_a_pair(theirs, cut) else cut
            assert keeping_pairs(ours, cut) == latest, (events, cut)
