# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
#   privex:
#     quick: {repeats: 2}
#     stage: 3
# ---

# %% [markdown]
# # Explore the results
#
# Choose one of the talk's data sets, a model and a measure. Point at a mark to see its values, and click a
# method in the legend to hide it. Every figure is a mean over splits, under the controlled protocol.

# %% tags=["parameters"]
datasets: list[str] | None = None  # The data sets to cover; null takes the book's own
repeats: int = 8  # Random splits
seed: int = 0  # Fixes the splits and the noise

# %% tags=["remove-cell"]
import pandas as pd

from privex.book import page
from privex.findings.claims import CLAIM_METHODS
from privex.findings.explorer import explorer_html
from privex.masking.registry import methods_of
from privex.study.run import run_studies

# %%
datasets, options = page.covered(datasets), {"repeats": repeats, "seed": seed}
protecting = [*CLAIM_METHODS, *methods_of("preserving", "synthetic")]
masked = run_studies(datasets, protecting, mask_target=True, **options)
results = pd.concat([masked, run_studies(datasets, **options)], ignore_index=True)
page.html(explorer_html(results))
page.download(results, "explorer", "These results as CSV")

# %% [markdown]
# Distances and drift far below the resampling floor, and R² below −1, are drawn at a limit. The table has
# their true values. A synthetic table has no linkage risk, since no row in it is anyone's.
