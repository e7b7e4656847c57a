"""Tables and helpers that many tests share."""

import csv
import subprocess
import sys
from pathlib import Path

import numpy as np


def loan_rows(count, seed=0):
    """Invented loans with numbers, categories and gaps. `verdict` and `rate` follow from them."""
    random = np.random.default_rng(seed)
    rows = []
    for _ in range(count):
        age, months = int(random.integers(18, 75)), int(random.choice([6, 12, 24, 36, 48, 60]))
        amount = round(float(random.lognormal(8, 0.7)), 2)
        housing = str(random.choice(["own", "rent", "for free"]))
        purpose = str(random.choice(["used car", "furniture", "education", "radio/tv"]))
        risky = (months > 24 and housing != "own") or (amount > 6000 and age < 40)
        rate = 3 + months / 12 + 2 * (housing == "rent") + random.normal(0, 0.2)
        rows.append(
            {
                "age": None if random.random() < 0.05 else age,
                "months": months,
                "amount": amount,
                "housing": housing,
                "purpose": None if random.random() < 0.05 else purpose,
                "rate": round(float(rate), 2),
                "verdict": "bad" if risky != (random.random() < 0.03) else "good",
            }
        )
    return rows


def write_csv(path, rows, **dialect):
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)
    return Path(path)


def nkdna(kb, *arguments, cwd=None):
    """Run the real command on a knowledge base, or on its path."""
    folder = getattr(kb, "path", kb)
    command = [sys.executable, "-m", "nkdna_kg", "--kb", str(folder), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", cwd=cwd, check=False)


def files_of(kb):
    """Every file of a knowledge base, to show that a refused write left it as it was."""
    return {path: path.read_bytes() for path in kb.path.rglob("*") if path.is_file()}
