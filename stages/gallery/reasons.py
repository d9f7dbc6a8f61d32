"""Why a capture was not accepted or enrolled, in words."""

from stages.core.table import INFRARED, MODALITIES, Table
from stages.scoring import fitness, probes, verdicts

_WORDS = {
    verdicts.NO_FACE: "the picture shows no recognisable face",
    verdicts.NOT_COMPARABLE: "nobody to compare it with is enrolled in its modality",
    verdicts.NO_THRESHOLD: "one person cannot set this model's threshold: enrol more, or give one",
    verdicts.BELOW_THRESHOLD: "the best score is below the threshold",
    verdicts.AMBIGUOUS: "two people match about equally well",
    verdicts.OTHER_SHAPE: "the depth does not have this person's shape",
    probes.NO_DEPTH: "there is no depth, and depth is required",
    probes.NOT_A_FACE: "the depth is not shaped like a face, and may be a print or a screen",
    fitness.TWO_FACES: "a second face is about as prominent",
    fitness.CUT_OFF: "part of the face is outside the picture",
    fitness.POOR: "the picture is too dark, bright, blurred or covered, and there is no depth",
}


def reason_for(code: str, rows: Table, row: int) -> str:
    """What a code means for one row, with what is wrong with its files where that is the cause."""
    if code == probes.BAD_DEPTH:
        error = rows["depth_error"][row] or "too little of it is on the face"
        return f"the depth is unusable: {error}"
    if code == verdicts.NO_FACE:
        given = (
            m for m in (*MODALITIES, INFRARED) if f"{m}_path" in rows and rows[f"{m}_path"][row]
        )
        errors = dict.fromkeys(filter(None, (str(rows[f"{m}_error"][row]) for m in given)))
        return "; ".join(errors) or _WORDS[code]
    return _WORDS[code]
