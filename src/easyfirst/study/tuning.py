"""Choosing a recipe's learning rate and its length, by pilots."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from easyfirst.messages import InputError, say
from easyfirst.store import Checkpoints, Contents, Entry
from easyfirst.training import pilot
from easyfirst.training.missing import ModelsToTrain, train_missing
from easyfirst.training.recipe import Recipe

if TYPE_CHECKING:
    from easyfirst.study.study import Study

MOST_STEPS = 6  # From the usual rate, which is a factor of 1,000


def stepped(rate: float, steps: int) -> float:
    """Two steps make a factor of 10.

    >>> [stepped(0.001, steps) for steps in (-1, 1, 2)]
    [0.0003, 0.003, 0.01]
    """
    return float(f"{rate * 10.0 ** (steps // 2) * (3 if steps % 2 else 1):.6g}")


def tune(study: "Study", recipe: Recipe) -> Recipe:
    """With its rate and its epochs filled in, whichever were left open."""
    if not len(study.data.validation):
        raise InputError("epochs=auto needs validation rows. Set data.validation=0.1, or give epochs=N.")
    if recipe.tunes_rate:
        rate, best = _climb(study, recipe)
        recipe = replace(recipe.with_rate(rate), untuned_rate=recipe.rate)
    else:
        (best,) = _pilots(study, [recipe])
    if best.meta["best"] is None:
        raise InputError("The model diverged in its first epoch. Check its inputs, or try a lower optimizer.lr.")
    if recipe.epochs != "auto":
        return recipe
    peak = best.meta["peak"]
    epochs = max(3, (2 if recipe.average else 3) * peak)  # The paper's factor is 3. Averaged weights need less.
    found = "was still improving at the limit," if best.meta["ran_out"] else "stops improving after"
    say(f"epochs=auto: validation {found} epoch {peak}, so vanilla trains for {epochs}.")
    return replace(recipe, epochs=epochs)


def _climb(study: "Study", recipe: Recipe) -> tuple[float, Entry]:
    """From the usual rate, step up for as long as that is clearly better; or else down."""
    pilots: dict[float, Entry] = {}

    def try_rates(*rates: float) -> None:
        new = [rate for rate in rates if rate not in pilots]
        pilots.update(zip(new, _pilots(study, [recipe.with_rate(rate) for rate in new]), strict=True))

    held = recipe.rate
    try_rates(held, stepped(held, 1))  # Together, since the cores can share them
    for direction in 1, -1:
        for steps in range(1, MOST_STEPS + 1):
            other = stepped(recipe.rate, direction * steps)
            try_rates(other)
            must_go_down = direction < 0 and pilots[held].meta["best"] is None
            if pilot.better_rate(pilots, held, other) == held and not must_go_down:
                break
            held = other
        if held != recipe.rate:
            break
    tried = ", ".join(f"{rate:g}" for rate in sorted(pilots))
    say(f"Of the learning rates {tried}, the validation rows choose {held:g}.")
    return held, pilots[held]


def _pilots(study: "Study", recipes: Sequence[Recipe]) -> list[Entry]:
    wanted = [_pilot(study, recipe) for recipe in recipes]
    return [entries["pilot"] for entries in train_missing(wanted, "Tuning")]


def _pilot(study: "Study", recipe: Recipe) -> ModelsToTrain[str]:
    """One that must find the length cannot know a schedule, so its rate is constant."""
    data, epochs = study.data, None if recipe.epochs == "auto" else recipe.epochs
    recipe = replace(
        recipe, epochs=epochs or pilot.MAX_EPOCHS, schedule=recipe.schedule if epochs else None, callbacks={}
    )
    own_code, setup = study.code(recipe, pilot.__name__), study.setup(recipe)
    rows = data.train_key, data.key_of(data.validation)
    key = study.keys.key("pilots", own_code, *rows, study.settings(recipe), epochs)

    def train(_: object, checkpoints: Checkpoints) -> list[Contents]:
        meta, parts = pilot.run_pilot(setup, data, epochs, checkpoints)
        return [(meta | {"code": study.keys.recorded(own_code)}, parts)]

    return ModelsToTrain(study.store, "pilots", {"pilot": key}, train, setup)
