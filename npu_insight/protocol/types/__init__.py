"""Parameters, bodies and events, a module per page. The wire's spellings appear only here."""
