"""Sends the workdir's alerts on to webhooks, SIEMs, syslog, chat and mail, apart from the scoring."""
