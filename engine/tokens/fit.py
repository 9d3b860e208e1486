"""Fits src/weights.bin, and measures it on texts that it was not fitted on.

    pip install numpy scipy tiktoken
    python fit.py FIT HELD_OUT

Each folder holds a folder of UTF-8 files for every kind of text. `slots` mirrors src/weights.rs.
"""

import sys
from pathlib import Path

import numpy as np
import scipy.sparse
import scipy.sparse.linalg
import tiktoken
from numpy.typing import NDArray

Integers = NDArray[np.int64]

UNIT = 32
TABLE = 4096
# Errors are summed over this many bytes, so that a cost may sit a little before or after its token.
WINDOW = 96
DAMPING = 3.0
LOWER, UPPER, DIGIT, SPACE, BREAK, MARK, LEAD, TRAIL = range(8)


def byte_classes() -> Integers:
    classes = np.full(256, MARK)
    classes[ord("a") : ord("z") + 1] = LOWER
    classes[ord("A") : ord("Z") + 1] = UPPER
    classes[ord("0") : ord("9") + 1] = DIGIT
    classes[[ord(" "), ord("\t")]] = SPACE
    classes[[ord("\n"), ord("\r")]] = BREAK
    classes[0x80:0xC0] = TRAIL
    classes[0xC0:] = LEAD
    return classes


def slots(text: bytes) -> tuple[Integers, Integers, Integers]:
    """For each byte: its shape's slot, its spelling's slot, and whether it starts three digits."""
    padded = np.frombuffer(b"\n\n\n" + text, np.uint8).astype(np.int64)
    recent = [padded[3 - back : len(padded) - back] for back in range(4)]
    classes = [byte_classes()[values] for values in recent]
    shape = classes[0] | classes[1] << 3 | classes[2] << 6 | classes[3] << 9

    is_wide = recent[0] >= 0x80
    trails = [kind == TRAIL for kind in classes]
    key = recent[0] | recent[1] * (~is_wide | trails[0]) << 8 | recent[2] * (~is_wide | trails[0] & trails[1]) << 16
    spelling = TABLE * (1 + is_wide) + ((key * 0x9E3779B1 & 0xFFFFFFFF) >> 20)

    places, is_digit = np.arange(len(text)), classes[0] == DIGIT
    run = places - np.maximum.accumulate(np.where(is_digit, -1, places))
    return shape, spelling, (run % 3 == 1).astype(np.int64)


def token_starts(text: bytes, tokenizer: tiktoken.Encoding) -> Integers:
    lengths = [len(token) for token in tokenizer.decode_tokens_bytes(tokenizer.encode_ordinary(text.decode()))]
    return np.bincount(np.cumsum([0, *lengths[:-1]]), minlength=len(text))


def fit(folder: Path, tokenizer: tiktoken.Encoding) -> NDArray[np.int8]:
    blocks = []
    targets: list[NDArray[np.number]] = []
    for path in sorted(folder.glob("*/*")):
        text = path.read_bytes()
        shape, spelling, groups = slots(text)
        rows = np.arange(len(text)) // WINDOW
        cells = (np.tile(rows, 2), np.concatenate([shape, spelling]))
        block = scipy.sparse.csr_array((np.ones(2 * len(text)), cells), shape=(rows[-1] + 1, 3 * TABLE))
        target = np.bincount(rows, token_starts(text, tokenizer) - groups)
        # A whole file is a row too, or a small bias for each kind of text would go unpunished.
        whole = 1 / np.sqrt(len(target))
        blocks += [block, scipy.sparse.csr_array(block.sum(axis=0)[None] * whole)]
        targets += [target, target.sum(keepdims=True) * whole]
    matrix = scipy.sparse.vstack(blocks).tocsr()
    scale = 1 / np.sqrt(matrix.power(2).sum(axis=0) + DAMPING**2)
    system = scipy.sparse.vstack([matrix, DAMPING * scipy.sparse.eye_array(3 * TABLE)]) * scale
    wanted = np.concatenate([*targets, np.zeros(3 * TABLE)])
    weights = scipy.sparse.linalg.lsqr(system.tocsr(), wanted, iter_lim=250)[0] * scale

    # Spellings are rounded first, and the shapes fitted again to make up for that.
    spellings = np.round(weights[TABLE:] * UNIT).clip(-128, 127)
    rest = np.concatenate(targets) - matrix @ np.concatenate([weights[:TABLE], spellings / UNIT])
    mended = scipy.sparse.linalg.lsqr(matrix[:, :TABLE], rest, damp=DAMPING, iter_lim=100)[0]
    shapes = np.round((weights[:TABLE] + mended) * UNIT).clip(-128, 127)
    return np.concatenate([shapes, spellings]).astype(np.int8)


def report(folder: Path, weights: NDArray[np.int8], tokenizer: tiktoken.Encoding) -> None:
    for kind in sorted(folder.iterdir()):
        errors = []
        for path in sorted(kind.iterdir()) if kind.is_dir() else [kind]:
            text = path.read_bytes()
            shape, spelling, groups = slots(text)
            estimate = (weights[shape].sum() + weights[spelling].sum()) / UNIT + groups.sum()
            errors.append(estimate / token_starts(text, tokenizer).sum() - 1)
        sizes = np.abs(errors)
        print(
            f"{kind.name:16}{len(errors):4} files  bias {np.mean(errors):+6.1%}  mean error {sizes.mean():5.1%}"
            f"  worst {sizes.max():5.1%}  within 10%: {np.mean(sizes <= 0.1):.0%}"
        )


def main() -> None:
    tokenizer = tiktoken.get_encoding("o200k_base")
    weights = fit(Path(sys.argv[1]), tokenizer)
    weights.tofile(Path(__file__).parent / "src" / "weights.bin")
    for folder in sys.argv[2:]:
        report(Path(folder), weights, tokenizer)


if __name__ == "__main__":
    main()
