"""The request for one reply in a chat with a model of a conversation."""

from dataclasses import replace

from engine.errors import UserError
from engine.generation.addressing import find_addressee
from engine.generation.prompts import format_turn_prompt
from engine.generation.request import PARAGRAPH_TOKEN_COUNTS, Request
from engine.generation.sampling import Sampling
from engine.generation.stored_form import apply_default_min_p
from engine.generation.stream import generate
from engine.model import Snapshot

_MAX_SPEAKER_ATTEMPTS = 12  # to sample a speaker other than the user's


def build_reply_request(
    snapshot: Snapshot, request: Request, user_speaker: str = "", speaker: str = ""
) -> Request:
    """Return the request that generates one turn after the transcript `request.prompt`.

    The turn is by `speaker`, or else by the speaker whom the last turn addresses by name, or else
    by one that the model samples. The last two are never `user_speaker`.
    """
    if not snapshot.speakers:
        raise UserError("A reply requires a model of a conversation, and this one has no speakers.")
    transcript = request.prompt.rstrip()
    request = replace(
        apply_default_min_p(snapshot, request),
        prompt=transcript and f"{transcript}\n",
        seed=request.seed + len(transcript),  # with one seed, all replies would start alike
        length=PARAGRAPH_TOKEN_COUNTS[snapshot.tokenizer.level],
        stop="\n",
    )
    speaker = speaker or _choose_speaker(snapshot, request, user_speaker)
    return replace(request, prompt=format_turn_prompt(transcript, speaker))


def _choose_speaker(snapshot: Snapshot, request: Request, user_speaker: str) -> str:
    candidates = [name for name in snapshot.speakers if name != user_speaker] or [user_speaker]
    addressee = find_addressee(request.prompt.rstrip().rpartition("\n")[2], snapshot.speakers)
    if addressee in candidates:
        return addressee
    # A word model's decoder chooses the capitalization.
    candidates_by_key = {name.casefold(): name for name in candidates}
    # Without `plain`, `TurnProcessor` would force `user_speaker` after a turn that addresses them.
    name_request = replace(request, sampling=Sampling(temperature=1), stop=":", plain=True)
    for attempt in range(1, 1 + _MAX_SPEAKER_ATTEMPTS):
        seed = request.seed * _MAX_SPEAKER_ATTEMPTS + attempt
        name = generate(snapshot, replace(name_request, seed=seed))
        if speaker := candidates_by_key.get(name.casefold()):
            return speaker
    return candidates[0]
