import sys

from lrac_deploy.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
