# A short way in to CMake. All but `all` and `mpi` first install the packages that they need.
BUILD ?= build
JOBS ?= $(shell nproc)
MPICC ?= mpicc
MAKEFLAGS += --no-print-directory

define build_with
	$(2) cmake -S . -B $(BUILD) --log-level=WARNING $(1) $(CMAKE_FLAGS)
	$(2) cmake --build $(BUILD) -j $(JOBS)
endef

# Installs the groups of packages in $(1), fetches oneDNN unless CMAKE_FLAGS makes that needless, and
# builds with the flags in $(2).
define set_up_and_build
	@scripts/install-packages build $(1)
	@$(if $(findstring DNNL_ROOT,$(CMAKE_FLAGS))$(findstring KERNELS_ONLY,$(CMAKE_FLAGS)),true,\
		scripts/outside-conda scripts/fetch-onednn $(BUILD)/onednn)
	$(call build_with,$(2),scripts/outside-conda)
endef

.PHONY: all run test test-quick bench frameworks dist gpu-kit mpi clean

all:
	$(call build_with,)

run:
	$(call set_up_and_build,,)
	$(BUILD)/truepeak check $(ARGS)

test:
	$(call set_up_and_build,test,-DTRUEPEAK_TESTS=ON)
	cd $(BUILD) && $(CURDIR)/scripts/outside-conda ctest -j $(JOBS) --output-on-failure --no-tests=error

# The tests that measure nothing.
test-quick:
	$(call set_up_and_build,test,-DTRUEPEAK_TESTS=ON)
	cd $(BUILD) && $(CURDIR)/scripts/outside-conda ctest -L quick -j $(JOBS) --output-on-failure --no-tests=error

bench:
	$(call set_up_and_build,bench,-DTRUEPEAK_BENCH=ON)
	scripts/make-environment $(BUILD)/peers bench/requirements.txt
	scripts/outside-conda scripts/build-llama-cpp $(BUILD)/peers
	MODELS_PYTHON=$(abspath $(BUILD))/peers/bin/python TRUEPEAK=$(abspath $(BUILD))/truepeak \
		bench/peers $(ARGS)

# An environment beside the program, which `truepeak versus` then uses.
frameworks:
	@scripts/install-packages frameworks
	scripts/make-environment $(BUILD)/frameworks contenders/requirements.txt
	scripts/outside-conda scripts/build-llama-cpp $(BUILD)/frameworks

dist:
	@scripts/install-packages build dist
	scripts/outside-conda scripts/make-packages $(BUILD)/portable $(BUILD)/dist

# A folder to take to a machine with a GPU; see docs/gpus.md.
gpu-kit: dist
	scripts/make-gpu-kit $(BUILD)/dist/truepeak-*.tar.gz $(BUILD)/gpu-kit

# The one part that links MPI, for a site's own: make mpi MPICC=/opt/mpi/bin/mpicc
mpi:
	mkdir -p $(BUILD)
	$(MPICC) -std=gnu11 -O3 -fopenmp -ffp-contract=off -D_GNU_SOURCE -Isrc -Iinclude $(CFLAGS) \
		-o $(BUILD)/truepeak-mpi src/mpi/*.c src/comm/*.c src/compress/*.c \
		$(patsubst %,src/util/%.c,alloc dtype error random) -lm

clean:
	rm -rf $(BUILD)
