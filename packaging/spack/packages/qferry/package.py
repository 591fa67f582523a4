"""Builds the checkout that holds this recipe."""
# ruff: noqa: F403, F405

from pathlib import Path

from spack.package import *  # which names it has depends on the release of Spack


class Qferry(CMakePackage, CudaPackage, ROCmPackage):
    """Data onto any GPU, encoded as quantum states at the memory's speed."""

    git = Path(__file__).resolve().parents[4].as_uri()

    version("main", branch="main")

    variant("arrow", default=False, description="Read Parquet and Arrow files")
    variant("blosc", default=True, description="Read and write BLOSC grids")
    variant("mpi", default=True, description="Share rows and states among ranks")

    depends_on("cxx", type="build")
    depends_on("cmake@3.22:", type="build")
    depends_on("nlohmann-json@3.9:", type="build")
    depends_on("zlib-api")
    depends_on("libpng")
    depends_on("c-blosc@1", when="+blosc")
    depends_on("arrow+parquet+snappy+zstd", when="+arrow")
    depends_on("mpi", when="+mpi")
    depends_on("cuda@12:", when="+cuda")
    depends_on("hip@6:", when="+rocm")
    depends_on("rocprim", when="+rocm")
    # Loaded by name, by the first call that needs them.
    depends_on("openblas", type=("link", "run"))
    depends_on("libarchive", type=("link", "run"))
    depends_on("hipblas", when="+rocm", type=("link", "run"))
    depends_on("hipsolver", when="+rocm", type=("link", "run"))

    conflicts("+cuda", when="+rocm", msg="a build has one GPU backend")
    conflicts("cuda_arch=none", when="+cuda", msg="name your GPUs, as in cuda_arch=90")

    def cmake_args(self) -> list[str]:
        settings = {"BACKEND": "CPU"}
        if self.spec.satisfies("+cuda"):
            gpus = self.spec.variants["cuda_arch"].value
            settings = {"BACKEND": "CUDA", "CMAKE_CUDA_ARCHITECTURES": ";".join(gpus)}
        if self.spec.satisfies("+rocm"):
            gpus = self.spec.variants["amdgpu_target"].value
            settings = {"BACKEND": "HIP", "CMAKE_HIP_ARCHITECTURES": ";".join(gpus)}
        return [
            *(self.define(name, value) for name, value in settings.items()),
            *(self.define(f"QFERRY_{part}", False) for part in ("TESTS", "EXAMPLES", "BENCH")),
            *(
                self.define_from_variant(f"QFERRY_{v.upper()}", v)
                for v in ("arrow", "blosc", "mpi")
            ),
        ]
