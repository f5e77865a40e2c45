"""Whole fields of cars racing each other, over float32 `[race, car]` arrays.

    simulator = Simulator(bundle)                      # or with other rules, or drawn figures
    luck = Luck(seed=1, races=1024)                    # copies=k: k blocks meet the same luck
    drivers = mixed_drivers(simulator, luck)           # rule-driven; `_replace` tunes them
    state = simulator.grid(luck)                       # car 0 is on pole
    while not state.finished:
        action = drivers(simulator, state)             # `action.for_cars(mask, ours)` swaps some
        state = simulator.lap(state, action, luck)     # holds the action legal, then races a lap
    result = simulator.result(state)                   # position, points, legal

`simulator.run(state, drivers, luck)` is that loop. `simulator.masks(state)` says what is allowed.
`pitwall.field_start.field_start(advices, field, luck)` starts from a live race instead.
All races of a batch are on the same lap, and one that has ended stands still. Batches of several
thousand races run quickest. Arrays are in Fortran order; others work too, more slowly.
"""
