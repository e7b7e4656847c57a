% decide(+Case, -Outcome, -Rule): the first rule that holds and whose conclusion is not removed.
% A case is a list of Name=Value, and a variable that it leaves out is missing. Dates are
% date(Y,M,D) or date(Y,M,D,H,Min,S). It fails where no rule decides and several outcomes are left.
decide(Case, Outcome) :- decide(Case, Outcome, _).
decide(Given, Outcome, Rule) :-
    must_be(list, Given),
    maplist(checked, Given, Case),
    once(decision(Case, Found, By)),
    Outcome = Found, Rule = By.

decision(Case, Outcome, Rule) :- expert_rule(Rule, Outcome, Case), \+ removed(Outcome, Case).
decision(Case, Outcome, Rule) :-
    findall(Label, (outcome(Label), \+ removed(Label, Case)), Allowed),
    findall(Name-Goal, objective(Name, Goal), Objectives),
    best(Objectives, Case, Allowed, Best, By),
    (   nonvar(By)
    ->  Best = [Outcome], Rule = By
    ;   once((extracted_rule(Rule, Outcome, Case), \+ removed(Outcome, Case))),
        ( Objectives == [] -> true ; memberchk(Outcome, Best) )
    ).
decision(Case, Outcome, only_outcome_left) :-
    findall(Label, (outcome(Label), \+ removed(Label, Case)), [Outcome]).

% Each objective breaks the ties that are left, until one lacks a value.
best([Name-Goal|Rest], Case, Labels, Best, By) :-
    maplist(gain(Name, Goal, Case), Labels, Gains), max_list(Gains, Top), !,
    pairs_keys_values(Pairs, Labels, Gains),
    findall(Label, (member(Label-Gain, Pairs), Gain >= Top - 1.0e-12 * abs(Top)), Tied),
    ( Tied = [_] -> Best = Tied, By = Name ; best(Rest, Case, Tied, Best, By) ).
best(_, _, Labels, Labels, _).

gain(Name, Goal, Case, Label, Gain) :-
    objective_formula(Name, Label, Formula), computed(Formula, Case, Value),
    ( Goal == max -> Gain = Value ; Gain is -Value ).

checked(Pair, Name=Value) :-
    ( Pair = (Name=Given), variable(Name, Type) -> true ; existence_error(variable, Pair) ),
    (   Type = categories(Labels)
    ->  atom_string(Value, Given),
        ( memberchk(Value, Labels) -> true ; domain_error(oneof(Labels), Given) )
    ;   plain(Given, Value), must_be(number, Value)
    ).

% A date counts as its days since 1970.
plain(date(Y,M,D), Days) :- !, plain(date(Y,M,D,0,0,0), Days).
plain(date(Y,M,D,H,Min,S), Days) :- !,
    date_time_stamp(date(Y,M,D,H,Min,S,0,-,-), Stamp), Days is round(Stamp * 1000) / 8.64e7.
plain(Value, Float) :- number(Value), !, Float is float(Value).
plain(Value, Value).

value(Case, Name, Value) :- memberchk(Name=Known, Case), !, Value = Known.
value(Case, Name, Value) :- function(Name, Formula), computed(Formula, Case, Value).

% What has no finite value is missing.
computed(Number, _, Number) :- number(Number), !.
computed(value(Name), Case, Value) :- !, value(Case, Name, Value).
computed(holds(Name, Op, Bound), Case, Value) :- !,
    ( test(Case, Name, Op, Bound) -> Value = 1.0 ; Value = 0.0 ).
computed(Formula, Case, Value) :-
    Formula =.. [Op|Operands],
    maplist(operand(Case), Operands, Values),
    Plain =.. [Op|Values],
    catch(Value is float(Plain), error(evaluation_error(_), _), fail),
    abs(Value) < inf.

operand(Case, Formula, Value) :- computed(Formula, Case, Value).

% A comparison with a missing value does not hold, but it may.
test(Case, Name, missing, _) :- !, \+ value(Case, Name, _).
test(Case, Name, Op, Bounds) :-
    value(Case, Name, Value), maplist(plain, Bounds, Plain), compared(Op, Value, Plain), !.

may(Case, Name, Op, Bounds) :- ( value(Case, Name, _) -> test(Case, Name, Op, Bounds) ; true ).

compared(in, Value, Values) :-
    member(Other, Values), ( number(Value) -> Value =:= Other ; Value == Other ).
compared(not_in, Value, Values) :- \+ compared(in, Value, Values).
compared(<, Value, [Bound]) :- Value < Bound.
compared(=<, Value, [Bound]) :- Value =< Bound.
compared(>, Value, [Bound]) :- Value > Bound.
compared(>=, Value, [Bound]) :- Value >= Bound.

at_least(Count, Goals) :- include(call, Goals, Met), length(Met, Found), Found >= Count.
