from knowlctl.main import main

main()
