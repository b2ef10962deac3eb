"""Set elpd from 16,000 draws against the Stan reference cases beside the checkout.

Run from the repository's root: python benchmarks/loo_reference.py
"""

import json
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from shared import REFERENCE, model_of, priors_of

gaps = []
for case in json.loads((REFERENCE / "posterior.json").read_text()):
    if "elpd_loo" in case and "not reliable" not in case.get("note", ""):
        found = model_of(case).sample(priors=priors_of(case), draws=16000, seed=1).loo()
        gaps.append(abs(found.elpd - case["elpd_loo"]))
        print(f"{case['id']:40} {found.elpd:10.2f} {case['elpd_loo']:10.2f}")
print(f"{len(gaps)} cases; the largest gap is {max(gaps):.2f}")
sys.exit(max(gaps) > 0.5)
