import shutil
import subprocess
import sys

import pytest
from omegaconf import OmegaConf

from easyfirst.cli import build
from easyfirst.cli.main import JOBS
from easyfirst.study.catalogue import options

pytestmark = pytest.mark.slow

TRAINED = ["st", "est", "cvst", "ecvst", "tl", "etl", "cvtl", "ecvtl"]


@pytest.mark.parametrize(
    "method",
    [
        *(f"{ranking}_gcl" for ranking in TRAINED),
        *(
            "vanilla",
            "vanilla_decay",
            "rand_cl",
            "st_sl_long_ug_pcl",
            "st+ug_pcl",
            "dihcl",
            "vanilla_120_updates",
            "ddaclae_decay",
            "self_paced_gcl_logarithmic",
            "first_learned_rarity_pcl_step",
            "ecvst_pcl_cyclical_hard_first_cosine",
        ),
    ],
)
def test_a_method_is_called_what_it_was_asked_for_by(job_config, method):
    config = job_config(f"+experiment=reuters_{method}", "teacher=bag")
    assert build.method(config, job_config("data=reuters")).name == method
    assert (config.cfg.data.name, config.cfg.model.name, config.cfg.batch_size) == ("reuters", "bag", 512)


@pytest.mark.parametrize("data", sorted(set(options("data")) - {"image", "text", "table"}))
def test_every_data_set_composes_and_yields_to_the_command_line(job_config, data):
    config = job_config(f"+experiment={data}_st_pcl", "epochs=2", "algorithm=gcl", "model=teacher", "teacher=timm")
    cfg = OmegaConf.create(config.as_dict())
    assert (cfg.data.name, cfg.epochs, build.method(config, config).name) == (data, 2, "st_gcl")
    assert (cfg.model.name, cfg.teacher.name) == ("teacher", "resnet18")
    assert (config.choices["schedule"], cfg.average) == (
        ("cosine", True) if data in ("digits", "parity") else ("constant", False)
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train ranking=ecvsst", "Did you mean ecvst?"),
        ("train +experiment=cifar10_ecvts_pcl", "ecvtl"),
        ("train +experiment=cifar1_vanilla", "DATA: cifar10, cifar100"),
        ("train +method=vanila", "ALGORITHM: gcl, pcl"),
        ("train data=cifar", "kmnist"),
        ("train epoch=3", "Did you mean epochs?"),
        ("train optimizer.rate=3", "eps, lr"),
        ("train data=text", "data.path="),
        ("train seeds=3", "seeds=[0,1,2]"),
        ("train epochs=0", "above 0"),
        ("train device=tpu", "auto, cpu or cuda"),
        ("train data.path=a(1).csv", "Quote"),
        ("train ranking=ug", "holds images"),
        ("train ranking=st_ug", "holds images"),
        ("train model=gru", "reads text"),
        ("train +model.depth=3", "depth"),
        ("train model._target_=no.Such", "Cannot import"),
        ("train ranking=uniform pacing=cyclical pacing.fractions=[2]", "fraction in (0, 1]"),
        ("train data=reuters ranking=tl", "needs a teacher"),
        ("compare baseline=st_gl", "METHOD is"),
        ("compare algorithm=gcl", "methods=["),
        ("train optimizer.lr=le-3", "le-3"),
        ("score ranking.members=2.5", "ranking.members=2.5 must be a whole number"),
        ("train ranking=uniform pacing=root pacing.start=0", "start=0"),
        ("score ranking=self_paced", "changes during training"),
        ("train ranking=st_dihcl", "changes during training"),
        ("train +method=dihcl budget=updates", "budget=epochs"),
        ("train +method=dihcl ranking.dynamic.shrink=2", "shrink"),
        ("train noise.rate=40", "from 0 to 1"),
        ("train devices=3", "multiple"),
        ("train data.size=4 +launcher=nope", "slurm"),
        ("train pacing=cyclical", "without a ranking"),
        ("train ranking=ecsvt", "Did you mean ecvst?"),
        ("train lr=0.1", "Did you mean optimizer.lr?"),
        ("train --epochs=3", "no dashes"),
        ("compare reviews.csv", "data=text or data=image"),
        ("compare data=reviews.csv", "data=text or data=image"),
        ("compare data.path=reviews.csv", "data=text or data=image"),
        ("train +learning_rate=0.5", "Did you mean optimizer.lr?"),
        ("train +epoch=3", "Did you mean epochs?"),
        ("train +trainer.max_epochs=50", "Use the setting epochs="),
        ("train +trainer.acumulate_grad_batches=2", "Did you mean trainer.accumulate_grad_batches?"),
        ("train +optimizer.clip=5", "Nothing reads optimizer.clip"),
        ("train +model.passes=2", "Nothing reads model.passes"),
        ("train +data.clip=2", "Nothing reads data.clip"),
        ("train +scorer.epoch=2 ranking=st", "Did you mean scorer.epochs?"),
        ("train ranking=st_random +ranking.members=2", "ranking.parts.st.members"),
        ("train teacher=gru", "teacher= does nothing without a ranking that uses it"),
        ("train ranking=random scorer.epochs=2", "scorer.epochs= does nothing"),
        ("train glove.path=x.txt", "glove.path= does nothing"),
        ("train noise.seed=1", "without noise.rate"),
        ("train +method=dihcl pacing=linear", "chooses its own rows"),
        ("train +method=vanilla pacing.stages=2", "without a ranking"),
        ("score pacing=linear", "only ranks the rows"),
        ("compare methods=[random_gcl] ranking.members=2", "none of these methods uses"),
        ("report +methds=[a]", "Did you mean methods?"),
        ("train loss.label_smoothing=2", "from 0 to 1"),
        ("train rates=[0.1] data.validation=0", "validation rows"),
        ("train callbacks=early_stopping callbacks.early_stopping.monitor=nothing data.subset=20", "validation_loss"),
        ("predict input=x.csv", "no finished runs"),
        ("store", "is no store"),
        ("report", "no finished runs"),
        ("trian", "no job"),
    ],
)
def test_a_mistake_gets_a_message_and_no_traceback(easyfirst, arguments, message):
    assert message in easyfirst(*arguments.split(), fails=True)


def test_the_library_loads_no_job_machinery_and_help_loads_no_torch():
    check = "import sys; {}; assert not {} & sys.modules.keys()"
    for code in (
        check.format("from easyfirst import CurriculumSampler", {"hydra", "datasets", "wandb"}),
        check.format("import easyfirst.cli.main", {"torch", "pandas"}),
    ):
        subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("job", JOBS)
def test_help_names_a_jobs_settings_and_its_example_composes(easyfirst, job):
    shown, cfg = easyfirst(job, "--help"), OmegaConf.create(easyfirst(job, *JOBS[job].example.split(), "--cfg", "job"))
    if job == "audit":  # It reads only a few of train's settings.
        cfg = OmegaConf.masked_copy(cfg, ["data", "out", "encoder", "probabilities", "epochs"])
    assert [name for name in cfg if f"{name}:" not in shown and name != "named_method"] == []
    assert ("ranking:" in shown) == ("ranking" in cfg)


def test_a_sweep_over_data_sets_takes_their_settings_and_flags_go_anywhere(easyfirst, pictures, tmp_path):
    for name in "cifar10", "kmnist":
        shutil.copytree(pictures, tmp_path / name)
    job = "train", "data=cifar10,kmnist", "--config-dir", ".", "data.path=${data.name}", "-m", "epochs=1", "seeds=[0]"
    shown = easyfirst(*job)
    assert "Reading cifar10 " in shown and "Reading kmnist " in shown
    assert "'pth'" in easyfirst(*job, "data.pth=x", fails=True)
