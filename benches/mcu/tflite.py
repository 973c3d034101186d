"""tflite-micro's counts for one window of the vowel network. docs/benchmarks.md has their method.

They were counted outside this repository, and nothing here repeats them.
"""

# By how the network was written: instructions in int8 on each core, and bytes.
INT8 = {
    "from Keras layers": {
        "m0": 16_039_769,
        "m4": 5_728_600,
        "m55": 3_826_125,
        "arena": 25_508,
        "code": 73_564,
    },
    "rewritten by hand": {"m0": 8_331_674, "m4": 2_663_514, "m55": 842_750, "arena": 16_436, "code": 54_528},
    "and with one query in its last block": {
        "m0": 5_204_078,
        "m4": 1_686_508,
        "m55": 541_437,
        "arena": 16_260,
    },
}

# Its fewest instructions, by type and core.
BEST = {("int8", core): min(row[core] for row in INT8.values()) for core in ("m0", "m4", "m55")}
BEST["f32", "m4"] = 4_964_259
