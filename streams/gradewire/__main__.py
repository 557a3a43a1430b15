"""`python -m gradewire`, by which `up` and `demo` start a worker and the API with their own interpreter."""

from gradewire.cli.main import main

if __name__ == "__main__":
    main(prog_name="gradewire")
