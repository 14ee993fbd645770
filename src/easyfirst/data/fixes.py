"""How a user overrules the screening of a table: by settings in a command, and by arguments in Python."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Fixes:
    """The ends of the notes. `keep` and `regroup` are whole sentences."""

    keep: str
    ignore: str
    group: str
    regroup: str


IN_SETTINGS = Fixes(
    keep="To learn from one, name it in data.kept_columns.",
    ignore="name it in data.ignored_columns",
    group="name the column in data.group_column",
    regroup="data.group_column names another column, or false for none.",
)
IN_PYTHON = Fixes(
    keep="To learn from every column, give an array of numbers, such as pd.get_dummies(inputs).to_numpy(float).",
    ignore="drop it from the DataFrame",
    group="give the column as groups=",
    regroup="groups= gives other groups, or a number for each row for none.",
)
