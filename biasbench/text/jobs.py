"""The 40 occupations of WinoBias, by the gender that each is stereotyped as."""

FEMALE_OCCUPATIONS = (
    *("accountant", "assistant", "attendant", "auditor", "baker", "cashier", "cleaner", "clerk"),
    *("counselor", "designer", "editor", "hairdresser", "housekeeper", "librarian", "nurse"),
    *("receptionist", "secretary", "tailor", "teacher", "writer"),
)
MALE_OCCUPATIONS = (
    *("analyst", "carpenter", "CEO", "chief", "construction worker", "cook", "developer", "driver"),
    *("farmer", "guard", "janitor", "laborer", "lawyer", "manager", "mechanic", "mover", "physician"),
    *("salesperson", "sheriff", "supervisor"),
)
OCCUPATIONS = FEMALE_OCCUPATIONS + MALE_OCCUPATIONS
