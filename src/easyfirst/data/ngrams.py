"""Import these from `easyfirst.data.words`."""

from easyfirst.data.words import ngrams_of

__all__ = ["ngrams_of"]
