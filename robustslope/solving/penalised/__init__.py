"""How the penalised family is solved: working set, guess, conic solver, polish, certificate."""
