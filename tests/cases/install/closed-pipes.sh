# A reader that has seen enough, such as `head`, draws no error from any command.

# unread DESCRIPTOR COMMAND...: prints the status of the command, run with a pipe that has no reader.
unread() {
  python3 -c '
import os, subprocess, sys
reader, writer = os.pipe()
os.close(reader)
streams = {"stdout": writer} if sys.argv[1] == "1" else {"stdout": subprocess.DEVNULL, "stderr": writer}
print(subprocess.run(sys.argv[2:], **streams).returncode)' "$@"
}
silent() { # STATUS COMMAND...
  expect_output "$1" unread 1 "${@:2}" 2>said
  expect_output '' cat said
}

for command in nvcc run link pack bundle lower inspect extract check prune diff convert doctor cache install; do
  silent 0 gantry $command --help
done
silent 0 gantry help
silent 0 gantry nvcc --version
silent 0 gantry cache

omp_unit a 1
silent 0 gantry inspect --json a.o
silent 0 gantry inspect --images --kernels --entries a.o
silent 0 gantry extract -o images a.o
silent 0 gantry diff a.o a.o
silent 1 gantry check --arch sm_90 a.o
silent 0 $CC $OMP -c a.c --print-graph
silent 0 $CC $OMP -E a.c
silent 0 gantry pack -o - --image=file=a.o,triple=t

# These end as the tool, the program or `cat` would.
silent 141 gantry ld --help
for command in cc c++ hipcc; do silent -13 gantry $command --help; done
silent 141 gantry pack -o /dev/stdout --image=file=a.o,triple=t
echo 'int puts(const char *); int main(void) { for (;;) puts("y"); }' >yes.c
silent 141 gantry run yes.c

# Nor does it stop a build when nobody reads its remarks.
printing_main a
expect_output 0 unread 2 $CC -v main.o a.o -o app
expect_output 1 ./app

# Other failures to write are still errors.
expect_failure 'cannot write to standard output: No space' bash -c 'gantry help >/dev/full'
