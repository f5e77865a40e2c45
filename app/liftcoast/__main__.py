import sys

from liftcoast.cli import main

sys.exit(main())
