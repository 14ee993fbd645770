"""From a user's files to Arrow tables, and from the cells of those to numbers and dates."""
