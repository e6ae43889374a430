# SPDX-License-Identifier: BSD-3-Clause
"""A Spack recipe for nbx. docs/installing.md says how to use it. It is untested."""

import os

from spack.package import Executable, copy_tree, depends_on, license, run_before, variant, version, working_dir
from spack_repo.builtin.build_systems.autotools import AutotoolsPackage


class Nbx(AutotoolsPackage):
    """One-sided and point-to-point components for Open MPI, on UCX."""

    # nbx has no public download address. "make dist" writes this file.
    url = f"file://{os.getcwd()}/nbx-0.2.0.tar.gz"
    manual_download = True

    license("BSD-3-Clause")

    version("0.2.0")

    variant("debug", default=False, description="Compile assertions and protocol traces")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("fortran", type="build")  # for Open MPI's configure
    depends_on("pkgconfig", type="build")

    depends_on("openmpi@4.1:6.0")
    depends_on("ucx@1.13:")
    depends_on("hwloc@2:")
    depends_on("libevent")
    depends_on("pmix")

    @property
    def open_mpi_source(self):
        """Where Open MPI's source is configured, or None if its internal headers are installed."""
        header = os.path.join(self.spec["openmpi"].prefix.include, "openmpi/ompi/mca/osc/osc.h")
        return None if os.path.exists(header) else os.path.join(self.stage.path, "openmpi-source")

    @run_before("configure")
    def configure_open_mpi_source(self):
        if self.open_mpi_source is None:
            return
        open_mpi = self.spec["openmpi"].package
        with open_mpi.stage as stage:
            stage.fetch()
            stage.check()
            stage.expand_archive()
            copy_tree(stage.source_path, self.open_mpi_source)
        with working_dir(self.open_mpi_source):
            Executable("./configure")(*open_mpi.configure_args())

    def configure_args(self):
        arguments = [f"--with-ompi={self.spec['openmpi'].prefix}", f"--with-ucx={self.spec['ucx'].prefix}"]
        if self.open_mpi_source is not None:
            arguments.append(f"--with-ompi-source={self.open_mpi_source}")
        return arguments + self.enable_or_disable("debug")

    def setup_run_environment(self, env):
        """Does what nbx-env does."""
        env.prepend_path("OMPI_MCA_mca_base_component_path", self.prefix.lib.openmpi)
        env.append_path("OMPI_MCA_mca_base_component_path", "SYSTEM_DEFAULT")
        env.append_path("OMPI_MCA_mca_base_component_path", "USER_DEFAULT")
        if self.spec.satisfies("^openmpi@5:"):
            env.append_path("PMIX_MCA_mca_base_component_path", self.spec["pmix"].prefix.lib.pmix)
