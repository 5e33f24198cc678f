"""The kernels on lanes, for other processors: leader clustering with AVX2 alone, and ARM code.

It needs an x86 processor with AVX2. The peer and NumPy are held to AVX2 too.
"""

import os

os.environ.update(
    NUMBA_CPU_NAME="haswell",
    NUMBA_CPU_FEATURES="+avx,+avx2,+fma,+bmi,+bmi2,+lzcnt,+popcnt,+sse4.2,+f16c",
    NPY_DISABLE_CPU_FEATURES="X86_V4 AVX512_ICL AVX512_SPR",
)

import re

import llvmlite.binding as llvm
import numba

import evoprot
from evoprot_plugins.fitness import lanes, leader, neighbours

from ..common import cohort
from . import engine

ARM = {"aarch64-unknown-linux-gnu": "neoverse-n1", "arm64-apple-macosx": "apple-m1"}


def compile_for_arm():
    """Translate the kernels, which have the width here that they have on ARM, into its code."""
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    X, y = cohort(40, 30)
    for fitness in ("leader_clustering", "knn"):
        evoprot.PanelSearch(fitness=fitness, max_features=3).fit(X, y).predict(X)
    for kernel in (leader._cluster, neighbours.vote):
        fresh = numba.njit(error_model="numpy")(kernel.py_func)  # A cached kernel keeps no IR.
        fresh.compile(signature := kernel.signatures[0])
        # By now, numba's reference counts are in a form that is x86's own. They become calls.
        code = fresh.inspect_llvm(signature).replace("@llvm.x86.atomic", "@atomic")
        for triple, processor in ARM.items():
            machine = llvm.Target.from_triple(triple).create_target_machine(processor)
            module = llvm.parse_assembly(code)
            module.triple, module.data_layout = triple, str(machine.target_data)
            fused = re.findall(r"fml[as]\b.*\.4s|fml[as]\.4s", machine.emit_assembly(module))
            assert fused, "the lanes did not become vectors"
            print(f"{kernel.__name__}, {triple}: {len(fused)} vector multiply-adds", flush=True)


def main():
    assert lanes.WIDTH == 8
    compile_for_arm()
    for spectra in engine.spectra():
        engine.leader(*spectra)


if __name__ == "__main__":
    main()
