"""Feeding a curriculum to Hugging Face's Trainer, and refusing what would undo its order."""

import math
from collections.abc import Iterator
from functools import partial
from types import MethodType
from typing import Any, TypeVar

from accelerate.data_loader import BatchSamplerShard
from numpy.typing import ArrayLike
from torch.utils.data import BatchSampler, RandomSampler, Sampler, SequentialSampler
from transformers import Trainer, TrainerCallback

from easyfirst.curriculum.stream import CurriculumStream
from easyfirst.hf.row_losses import count_rows
from easyfirst.messages import InputError

AnyTrainer = TypeVar("AnyTrainer", bound=Trainer)

# For each training argument that can undo the order: the values that keep it, and what any other value does.
KEEPS_THE_ORDER: dict[str, tuple[list[Any], str]] = {
    "packing": ([False], "joins rows and shuffles them before training"),
    "shuffle_dataset": ([False], "moves the rows away from their difficulties"),
    "train_sampling_strategy": (["random", "sequential"], "orders the rows by length"),
    "group_by_length": ([False], "orders the rows by length"),  # Its name before transformers 5
    "dataloader_in_order": ([True], "lets batches overtake each other"),
    "ignore_data_skip": ([False], "sends a resumed run back to the start of its epoch"),
}


def with_curriculum(trainer: AnyTrainer, difficulty: ArrayLike | CurriculumStream, **settings: Any) -> AnyTrainer:
    """Make a Trainer take its rows from a curriculum, and return it. Its steps and its schedule stay as they were.

    The pacing runs over `num_train_epochs` or `max_steps`. Each logged loss comes with `share_on_offer`.

    Args:
        trainer: A `transformers.Trainer`, or any subclass, such as TRL's `SFTTrainer`. It is changed in place.
        difficulty: One number for each row of `trainer.train_dataset`, where higher is harder. Or a ready stream.
        settings: For the `CurriculumStream`: `labels`, `algorithm`, `pacing`, `rounds`, `hard_first`, `by_rank` and
            `seed`. By default the seed is the trainer's `data_seed`, or its `seed`.

    Example:
        >>> import tempfile
        >>> from transformers import GPT2Config, GPT2LMHeadModel, TrainingArguments
        >>> model = GPT2LMHeadModel(GPT2Config(vocab_size=9, n_embd=8, n_layer=1, n_head=1))
        >>> rows = [{"input_ids": [0, token], "labels": [0, token]} for token in (1, 2, 3)]
        >>> arguments = TrainingArguments(tempfile.gettempdir(), use_cpu=True, num_train_epochs=1, report_to=[])
        >>> trainer = with_curriculum(Trainer(model, arguments, train_dataset=rows), [0.3, 0.1, 0.2])
        >>> next(iter(trainer.get_train_dataloader()))["input_ids"][:, 1].tolist()
        [2, 3, 1]
    """
    if not isinstance(trainer, Trainer):
        raise InputError(f"with_curriculum needs a transformers.Trainer, and got {type(trainer).__name__}.")
    _check_arguments(trainer.args)
    stream = _stream_for(trainer, difficulty, settings)
    _check_rows(trainer, stream)
    _check_own_sampler(trainer)

    feed = _Feed(trainer, stream, may_set_length=stream is not difficulty)
    trainer.pop_callback(_Feed)  # That of an earlier call
    trainer.add_callback(feed)
    trainer._get_train_sampler = feed.get_sampler  # type: ignore[method-assign]
    trainer.log = partial(feed.log, MethodType(type(trainer).log, trainer))  # type: ignore[method-assign]
    return trainer


class _Feed(Sampler, TrainerCallback):
    """The Trainer's sampler, and the callback that tells it the epoch.

    It has no `set_epoch`, since Accelerate and DeepSpeed have lost that call on resuming, or made it with epoch 0.
    It yields the whole of each epoch: the Trainer shares that between processes, and skips what a resumed run has done.
    """

    def __init__(self, trainer: Trainer, stream: CurriculumStream, may_set_length: bool) -> None:
        self.trainer = trainer
        self.stream = stream
        self.may_set_length = may_set_length
        self.epoch = 0

    def __len__(self) -> int:
        return self.stream.rows

    def __iter__(self) -> Iterator[int]:
        for part in self.stream.parts(self.epoch):
            yield from part.tolist()

    def get_sampler(self, train_dataset: Any = None) -> Sampler:
        return self

    def on_train_begin(self, args: Any, state: Any, control: Any, **given: Any) -> None:
        _check_arguments(args)
        _check_rows(self.trainer, self.stream)
        _check_loader(given["train_dataloader"], self)
        steps_per_epoch = math.ceil(len(given["train_dataloader"]) / args.gradient_accumulation_steps)
        self.epoch = state.global_step // steps_per_epoch
        epochs = state.max_steps / steps_per_epoch if args.max_steps > 0 else args.num_train_epochs
        streams_epochs = self.stream.draws / self.stream.rows
        if self.may_set_length:
            self.stream.epochs, self.stream.paced_epochs = math.ceil(epochs), epochs
        elif abs(streams_epochs - epochs) * steps_per_epoch > 1:
            raise InputError(
                f"The stream has epochs={streams_epochs:g}, but the trainer will train for {epochs:g}. Make them equal."
            )

    def on_epoch_end(self, args: Any, state: Any, control: Any, **given: Any) -> None:
        self.epoch += 1

    def log(self, trainers_log: Any, logs: dict[str, float], *arguments: Any, **keywords: Any) -> None:
        """A callback would be too late: the Trainer keeps and sends its figures before the last callback sees them."""
        if "loss" in logs:
            last_draw = max(0, round(self.trainer.state.epoch * self.stream.rows) - 1)
            logs["share_on_offer"] = self.stream.share_on_offer(last_draw)
        trainers_log(logs, *arguments, **keywords)


def _stream_for(trainer: Trainer, difficulty: Any, settings: dict[str, Any]) -> CurriculumStream:
    if isinstance(difficulty, CurriculumStream):
        if settings:
            raise InputError(f"A ready stream has its own settings. Give {min(settings)}= to CurriculumStream.")
        return difficulty
    if "epochs" in settings:
        raise InputError("The curriculum is as long as the training. Remove epochs=, and set num_train_epochs.")
    arguments = trainer.args
    settings.setdefault("seed", arguments.seed if arguments.data_seed is None else arguments.data_seed)
    epochs = 1 if arguments.max_steps > 0 else arguments.num_train_epochs  # Steps become epochs when training begins.
    return CurriculumStream(difficulty, epochs=epochs, **settings)


def _check_arguments(arguments: Any) -> None:
    for name, (allowed, harm) in KEEPS_THE_ORDER.items():
        value = getattr(arguments, name, allowed[0])
        if value not in allowed:
            raise InputError(f"{name}={value!r} {harm}, which undoes a curriculum. Set {name}={allowed[0]!r}.")


def _check_rows(trainer: Trainer, stream: CurriculumStream) -> None:
    rows = count_rows(trainer.train_dataset)
    if rows != stream.rows:
        raise InputError(
            f"The stream numbers {stream.rows:,} rows, but trainer.train_dataset has {rows:,} rows. Give difficulties "
            "or subsets for just those. A trainer may drop rows as it prepares them, such as those that max_length "
            "leaves no answer."
        )


def _check_own_sampler(trainer: Trainer) -> None:
    """A subclass may need its own order. TRL's GRPOTrainer, for one, repeats each prompt."""
    sampler = type(trainer)._get_train_sampler(trainer)
    if sampler is not None and type(sampler) not in (RandomSampler, SequentialSampler):
        raise InputError(
            f"{type(trainer).__name__} orders its rows with a {type(sampler).__name__}, which a curriculum would "
            "replace. Use a trainer that only shuffles them."
        )


def _check_loader(loader: Any, feed: _Feed) -> None:
    """Only plain batching, and Accelerate's sharing of the batches, may stand between the feed and the model."""
    batcher = getattr(loader, "batch_sampler", None)
    if isinstance(batcher, BatchSamplerShard):
        batcher = batcher.batch_sampler
    if type(batcher) is not BatchSampler or batcher.sampler is not feed:
        raise InputError(
            f"{type(feed.trainer).__name__}.get_train_dataloader would not keep the curriculum's order. Give its "
            "DataLoader sampler=self._get_train_sampler() and a batch_size."
        )
