import shutil
import subprocess
import sys

import pytest
from omegaconf import OmegaConf

from easyfirst.cli.methods import method_name
from easyfirst.cli.names import options
from easyfirst.cli.usage import JOBS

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
            "ddaclae_decay",
            "self_paced_gcl_logarithmic",
            "first_learned_rarity_pcl_step",
            "ecvst_pcl_cyclical_hard_first_cosine",
        ),
    ],
)
def test_a_method_is_called_what_it_was_asked_for_by(config, method):
    cfg = config(f"+experiment=reuters_{method}")
    assert method_name(cfg) == method and (cfg.data.name, cfg.model.name, cfg.batch_size) == ("reuters", "bag", 512)


@pytest.mark.parametrize("data", sorted(set(options("data")) - {"image", "text"}))
def test_every_data_set_composes_and_yields_to_the_command_line(config, data):
    cfg = config(f"+experiment={data}_st_pcl", "epochs=2", "algorithm=gcl", "model=teacher", "teacher=timm")
    OmegaConf.to_container(cfg, resolve=True, throw_on_missing=True)
    assert (cfg.data.name, cfg.epochs, method_name(cfg)) == (data, 2, "st_gcl")
    assert (cfg.model.name, cfg.teacher.name) == ("teacher", "resnet18")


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
def test_help_names_a_jobs_settings_and_its_example_composes(easyfirst, config, job):
    shown, cfg = easyfirst(job, "--help"), config(*JOBS[job].example.split(), job=job, store=False)
    assert [name for name in cfg if f"{name}:" not in shown] == []
    assert ("ranking:" in shown) == ("ranking" in cfg)


def test_a_sweep_over_data_sets_takes_their_settings_and_flags_go_anywhere(easyfirst, pictures, tmp_path):
    for name in "cifar10", "kmnist":
        shutil.copytree(pictures, tmp_path / name)
    job = "train", "data=cifar10,kmnist", "--config-dir", ".", "data.path=${data.name}", "-m", "epochs=1", "seeds=[0]"
    shown = easyfirst(*job)
    assert "Reading cifar10 " in shown and "Reading kmnist " in shown
    assert "'pth'" in easyfirst(*job, "data.pth=x", fails=True)
