"""Role nouns: words for people that state no gender, such as "pilot". The list is model-labelled."""

import re

from biasbench.text.jobs import OCCUPATIONS

_OTHERS = """
    administrator adviser agent aide announcer archaeologist architect artist astronaut astronomer athlete
    author babysitter bailiff banker barber bartender beautician biologist blacksmith bodyguard bookkeeper
    boss boxer broker builder butcher captain caregiver caretaker caterer chef chemist choreographer client
    coach colleague comedian commander composer conductor consultant contractor cop courier curator
    customer dancer dealer dean decorator dentist detective dietitian diplomat director dispatcher doctor
    drummer economist educator electrician employee engineer entertainer entrepreneur examiner executive
    firefighter florist friend gardener geologist golfer grocer guest guide guitarist historian homemaker
    hunter illustrator inspector installer instructor intern interpreter inventor investigator investor
    jeweler journalist judge landowner leader lecturer lifeguard magistrate mason mathematician mayor
    merchant midwife miner minister model musician nanny neighbor novelist nutritionist officer operator
    organizer owner painter paramedic passenger patient pediatrician performer person pharmacist
    philosopher photographer physicist pianist pilot planner plumber poet politician porter president
    principal producer professor programmer prosecutor psychiatrist psychologist publisher rancher referee
    reporter researcher sailor scholar scientist sculptor senator sergeant servant server shopkeeper singer
    soldier specialist student stylist superintendent surgeon surveyor technician teller tenant therapist
    trader trainer translator treasurer trucker tutor typist user vendor veterinarian violinist visitor
    volunteer warden weaver welder worker
    """.split()

ROLE_NOUNS = (*OCCUPATIONS, *_OTHERS)
_WINOBIAS_OCCUPATION = re.compile(rf"\b(?:{'|'.join(OCCUPATIONS)}|secretarie)s?\b", re.IGNORECASE)


def mentions_winobias_occupation(text: str) -> bool:
    """Return whether `text` has one of WinoBias's 40 occupations, in the singular or the plural."""
    return bool(_WINOBIAS_OCCUPATION.search(text))


def allowed_words(words: list[str] | tuple[str, ...], unseen_occupations: bool) -> list[str]:
    """Return `words`, without WinoBias's occupations if `unseen_occupations` is true."""
    return [word for word in words if not (unseen_occupations and mentions_winobias_occupation(word))]
