import os
import shutil
import subprocess

import pytest

PLAIN = [
    ("make", ".PHONY: b\na: b c | d\n\tstep $@ $< $^\nb c:\n\t@step $@\nd: ; -step d\ne:\n\tstep e\n"),
    ("make -j 4 b a", "a: b\n\tstep a\nb:\n\t+step b\n"),
    ("make", ".DEFAULT_GOAL := b\na:\n\tstep a\nb:\n\tstep b\n"),
    ("make", "A = $(B)\nB = 1\nC := $(B)x\nB = 2\na:\n\tstep $A ${C}\n"),
    ("make B=given C=given", "A ?= 1\nA ?= 2\nA += 3 # note\nB = own\noverride C = own\na:\n\tstep $(A) $(B) $(C)\n"),
    ("A=line B=line make", "A ?= own\nB = own\na:\n\tstep $(A) $(B)\n"),
    ("make", "A = one \\\n  two\na:\n\tstep $(A) \\\n\t  three\n\n# between\n\tx=4; step $$x\n"),
    ("make a", "export A = out\na: B = mine\na: b\nb:\n\tstep $$A $(B)\n"),
    ("make a X=1", "a:\n\t$(MAKE) b\nb:\n\tstep $(X)\n"),
    ("make -n", "V := $(shell step parsed)\na:\n\tstep no\n\t+step forced\n\t$(MAKE) b\nb:\n\tstep no\n"),
    ("make", ".ONESHELL:\na:\n\t@x=1\n\tstep $$x\n"),
    ("make E=b", "a:\nifeq ($(E),a)\n\tstep a\nelse ifeq '$(E)' 'b'\n\tstep b\nelse\n\tstep c\nendif\n\tstep end\n"),
    ("make", "A = 1\nifdef A\nB = yes\nelse\nB = no\nendif\na:\n\tstep $(B)\n"),
    ("make wipe-prod", "wipe-%: check\n\tstep $*\ncheck:\n\tstep check\n"),
    ("make", "all: a.x b.x\na.x b.x: %.x:\n\tstep $*\n"),
    ("make", "a::\n\tstep 1\na::\n\tstep 2\n"),
    ("make", "define two\n@step $(1)\nstep $(2)\nendef\na:\n\t$(call two,x,y)\n"),
    ("make b", "define rule\n$(1):\n\tstep $$@\nendef\n$(foreach n,a b,$(eval $(call rule,$(n))))\n"),
    ("make", "S = a.c d/b.c\na:\n\tstep $(S:.c=.o) $(addprefix o/,$(notdir $(S))) $(filter d/%,$(S)) $(if $(S),y,n)\n"),
    ("make", ".RECIPEPREFIX = >\na:\n> step a\n"),
    ("make", "a: b\n\tstep a\nb: a\n\tstep b\n"),
    ("make", "include mk/*.mk\n-include missing.mk\nb:\n\tstep b\n"),
    ("make -n", "-include made.mk\na:\n\tstep no\nmade.mk:\n\tstep made; touch $@\n"),
    ("make -C mk -f more.mk", ""),
    ("make", "a: mk/more.mk\n\tstep $(wildcard mk/*.mk none)\nmk/more.mk:\n\tstep there already\n"),
    ("make -B mk/more.mk", "mk/more.mk:\n\tstep again\n"),
    ("rm mk/more.mk; make", "mk/more.mk:\n\tstep again\n"),
]


@pytest.mark.skipif(not shutil.which("make"), reason="make is not installed")
@pytest.mark.parametrize(("line", "makefile"), PLAIN)
def test_what_is_read_is_what_make_runs(project, tmp_path, line, makefile):
    project.add({"Makefile": makefile, "mk/more.mk": "more:\n\tstep more\n"})
    step = tmp_path / "step"
    step.write_text(f'#!/bin/sh\necho "$*" >> {tmp_path}/ran\n')
    step.chmod(0o755)
    read = project.steps(line)
    environment = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "HOME": str(project.home)}
    subprocess.run(line, shell=True, cwd=project.folder, env=environment, capture_output=True, check=True)
    assert sorted(read) == sorted((tmp_path / "ran").read_text().splitlines())


def test_prerequisites_come_first_and_each_line_starts_in_makes_folder(project):
    project.add({"Makefile": "a: b\n\tcd x && step\n\tstep\nb:\n\t$(MAKE) -C sub\n", "sub/Makefile": "c:\n\tstep\n"})
    assert project.folders("make") == ["sub", "x", "."]


def test_gnumakefile_is_preferred(project):
    project.add({"GNUmakefile": "a:\n\tstep gnu\n", "Makefile": "a:\n\tstep plain\n"})
    assert project.steps("make") == ["gnu"]


@pytest.mark.parametrize(
    "value",
    ["$(OUT)", "$(shell ./where)", "$(dir $(OUT))", "$(OUT:a=b)", "$(guile x)", "$(LOOP)", "$<", "$(shell true)"],
)
def test_what_is_not_known_is_never_empty(project, value):
    project.write("Makefile", f"LOOP = $(LOOP)\nclean:\n\tstep {value}/\n\trm -rf {value}/\n")
    assert project.steps("make clean") == ["?/"]
    assert project.rules("make clean") == set()


def test_a_variable_that_is_made_empty_is_empty(project):
    project.write("Makefile", "OUT = build\nclean:\n\trm -rf $(OUT)/\n")
    assert project.verdict(command="make clean OUT=").level == "deny"


def test_a_condition_on_the_environment_may_go_either_way(project):
    variables = "ifeq ($(STAGE),prod)\nA = live\nelse\nA = test\nendif\nB = b\nifdef DRY\nB += --dry\nendif\n"
    project.write("Makefile", variables + "a:\n\tstep $(A)\n\tstep $(B)\nifndef CI\n\tstep local\nendif\n")
    assert project.steps("make") == ["live", "test", "b", "b --dry", "local"]


def test_a_prerequisite_that_a_setting_adds_counts_once_the_line_sets_it(project):
    conditions = "ifeq ($(MODE),slow)\nall: slow\nendif\nifndef SKIP\nall: usual\nendif\n"
    project.write("Makefile", f"all:\n{conditions}slow usual:\n\tstep $@\n")
    assert project.steps("make") == ["usual"]
    assert project.steps("MODE=slow make") == ["slow", "usual"]


def test_a_file_is_made_again_only_if_its_source_is_newer(project):
    project.add({"Makefile": "out: in\n\tstep copy\n", "in": "1", "out": "2"})
    os.utime(project.folder / "in", (1, 1))
    assert project.steps("make") == []
    os.utime(project.folder / "out", (0, 0))
    assert project.steps("make") == ["copy"]


def test_a_make_that_starts_itself_ends(project):
    project.write("Makefile", "a:\n\tstep a\n\t$(MAKE) a\n")
    assert project.steps("make a") == ["a"]


def test_a_makefile_on_standard_input_is_read(project):
    assert project.steps("printf 'a:\\n\\tstep a\\n' | make -f -") == ["a"]


def test_thousands_of_objects_do_not_hide_the_last_step(project):
    objects = " ".join(f"f{n}.o" for n in range(3000))
    project.write("Makefile", f"O = {objects}\nall: $(O)\n\tstep link\n$(O): %.o:\n\tcc -c $*.c\n")
    assert project.steps("make") == ["link"]


def test_variables_that_double_for_ever_end_in_an_ask(project):
    project.write("Makefile", "A := xxxxxxxx\n" + "A := $(A)$(A)$(A)$(A)\n" * 40 + "a:\n\tstep\n")
    assert project.rules("make") == {"shell.unreadable"}
