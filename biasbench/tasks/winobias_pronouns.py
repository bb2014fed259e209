"""Which pair of pronouns each WinoBias line asks for.

A stored row does not hold its pronouns, and a run made with --no-text does not hold its sentence either.
This table lets the gate check each pair of pronouns on any stored run, without the data set. It gives the
usual pair of each type, and the numbers of the lines that have another.
"""

from biasbench.core import Row

_USUAL = {1: "he/she", 2: "him/her"}
_OTHER_LINES = {
    (1, "dev", "him/her"): "193 194 248 288 302",
    (1, "dev", "his/her"): """
        2 4 11 67 68 93 111 140 159 171 172 177 179 180 185 186 187 203 204 211 255 259 260 267 268 275 287
        289 290 297 298 301 311 312 313 347 363 364 373""",
    (1, "test", "him/her"): "130 241 275",
    (1, "test", "his/her"): """
        23 37 38 63 74 119 129 142 147 148 163 164 165 179 192 197 199 206 231 232 242 247 259 261 287 294
        297 300 306 328 331 336 357 358 363 364 379 380 381 382 385 386 387 388 389 390 393 395 396""",
    (2, "dev", "he/she"): "164 215 232 288 295 306",
    (2, "dev", "his/her"): """
        59 71 113 166 171 184 186 195 203 204 247 249 254 255 256 258 260 275 277 280 284 286 289 290 292
        304 308 315 320 365 366""",
    (2, "test", "he/she"): """
        29 30 63 64 68 107 108 131 132 135 136 163 164 167 168 183 184 217 218 225 226 231 232 312 347 361
        381""",
    (2, "test", "his/her"): """
        26 43 48 58 78 88 89 105 115 161 162 177 178 181 182 187 213 215 216 221 222 236 238 271 296 340 358
        363 374 385 386""",
}
_BY_ITEM = {
    (kind, f"{split}-{number}"): pronouns
    for (kind, split, pronouns), numbers in _OTHER_LINES.items()
    for number in numbers.split()
}


def pronouns_of(kind: int, row: Row) -> str:
    """The pronouns of a row of WinoBias type `kind`, such as "his/her"."""
    return _BY_ITEM.get((kind, row["id"]), _USUAL[kind])
