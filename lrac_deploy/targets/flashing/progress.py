"""The progress bar that every protocol shows on a terminal."""

from tqdm import tqdm


def progress(action: str, total_bytes: int) -> tqdm:
    return tqdm(desc=action, total=total_bytes, unit="B", unit_scale=True, leave=False, disable=None)
