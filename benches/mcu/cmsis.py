"""CMSIS's counts, which were taken once, outside this repository. docs/benchmarks.md gives the method."""

CMSIS = {
    "m4 modelled cycles": {"decode": 53_727, "prefill": 451_781, "causal": 655_644},
    "m55 instructions": {"decode": 9_003, "prefill": 64_995, "causal": 133_170},
}
CMSIS_NN = {
    "m0": {
        "decode": 279_000,
        "prefill": 2_262_000,
        "causal": 2_656_000,
        "linear": 28_668,
        "linear32": 886_002,
    },
    "rv32": {"decode": 78_800, "prefill": 659_000, "causal": 781_000, "linear": 23_775, "linear32": 624_192},
    "m4": {"decode": 37_800, "prefill": 348_000, "causal": 476_000, "linear": 14_188, "linear32": 346_556},
    "m55": {"decode": 12_100, "prefill": 81_000, "causal": 147_000, "linear": 1_535, "linear32": 47_935},
}
