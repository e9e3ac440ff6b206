from evp.cli import main

raise SystemExit(main())
