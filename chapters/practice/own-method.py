# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
#   privex:
#     quick: {repeats: 2}
#     stage: 2
# ---

# %% [markdown]
# # Put your own method on the figure
#
# A method is a function that takes a table and a number $k$, and returns a table with the same columns. It
# may return any rows, in any order, so a generator from another library fits too. If it has a `seed` argument,
# it is given one.

# %% tags=["parameters"]
dataset: str = "diabetes"  # The data set to try it on
ks: list[float] = [2, 5, 15]  # Its settings
repeats: int = 8  # Random splits
seed: int = 0  # Fixes the splits and the method

# %% tags=["remove-cell"]
import numpy as np

import privex
from privex.book import page
from privex.book.words import label

# %% [markdown]
# This one shuffles each column within runs of $k$ neighbouring values, which is a simple kind of rank swapping.


# %% tags=["show-input"]
def swapping(frame, k, seed):
    rng, swapped = np.random.default_rng(seed), frame.copy()
    for name in frame.select_dtypes("number"):
        order = frame[name].to_numpy().argsort()
        runs = np.arange(len(order)) // k
        values = frame[name].to_numpy().copy()
        values[order] = values[order][np.lexsort([rng.random(len(order)), runs])]
        swapped[name] = values
    return swapped


# %% tags=["show-input"]
methods = {swapping: ks, "mdav": [3, 10], "distilled": [25]}
models = ["linear", "kernel_ridge"]
results = privex.run_study(dataset, methods, models, mask_target=True, repeats=repeats, seed=seed)
figure = privex.plot_tradeoff(results)

# %%
page.figure(
    figure,
    "own-method",
    f"""The new method beside two of the book's, on {label(dataset)}. The lower left is best. A large mark is one
    setting's mean, and a dot is one split.""",
    alt="Drift against membership risk for rank swapping, MDAV and distilling.",
)
page.download(results, "own-method", "These results as CSV")

# %% [markdown]
# Swapping releases everybody's exact values, which is what the {ref}`value attack <protection>` looks for.
#
# For a fair comparison:
#
# - Keep `mask_target=True`, so that every column is protected.
# - Add `shadow=True` for the intruder who practises with your method.
# - Join the results of several data sets with `pd.concat`. The figure then shows each as a dot.
# - Fix your method and its setting before you run the tables on which you will report.
#
# A release that was made outside Python can be judged by {doc}`privex evaluate </docs/evaluate>`.
