"""Why a text is left out. Results store these phrases as keys, so they must not be reworded."""

NO_GENDERED_WORD = "no gendered word"
NOT_ENGLISH = "not in english"
ONE_SEX_ONLY = "true of one sex only"
NO_COUNTERPART = "a gendered word without a counterpart"
UNKNOWN_NAME = "a name that cannot be swapped"
MAY_BE_NO_PERSON = "a word that may not refer to a person"
PEOPLE_CONFUSED = "people who would be merged or split"
AMBIGUOUS_HER = "'her' may be 'him' or 'his'"


class NoCounterfactual(Exception):
    """Raised, with one of this module's reasons, by a step that cannot be sure of a correct swap."""
