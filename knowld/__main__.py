from knowld.daemon.process import main

main()
