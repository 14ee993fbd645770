"""How a user overrules the screening of a table: by settings in a command, and by arguments in Python."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Fixes:
    """The ends of the notes. All but `ignore` and `group` are whole sentences."""

    keep: str
    retype: str
    texts: str
    ignore: str
    group: str
    regroup: str
    uncopy: str


IN_SETTINGS = Fixes(
    keep="To learn from one, name it in data.kept_columns.",
    retype="Or name the column in data.categorical_columns or data.ignored_columns.",
    texts="For texts, use data=text.",
    ignore="name it in data.ignored_columns",
    group="name the column in data.group_column",
    regroup="data.group_column names another column, or false for none.",
    uncopy="If they are not, name the dates in data.kept_columns.",
)
IN_PYTHON = Fixes(
    keep="To learn from every column, give an array of numbers, such as pd.get_dummies(inputs).to_numpy(float).",
    retype='Or convert the column with astype("category"), or drop it.',
    texts="For texts, give their column alone.",
    ignore="drop it from the DataFrame",
    group="give the column as groups=",
    regroup="groups= gives other groups, or a number for each row for none.",
    uncopy="If they are not, give the dates as numbers.",
)
