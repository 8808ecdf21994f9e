from agentic_nb.cli import main

raise SystemExit(main())
