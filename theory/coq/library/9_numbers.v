(* Interval arithmetic with so many bits, after the functions that it does not know are rewritten. *)
Ltac elementary bits :=
  repeat match goal with
  | |- context [ root 2 ?x ] => rewrite <- (sqrt_is_root x)
  | |- context [ root ?n ?x ] => unfold root at 1; simpl INR
  | |- context [ power ?b ?e ] => rewrite (power_by_exp b e) by (elementary bits; interval with (i_prec bits))
  | |- context [ Rmax ?a ?b ] => rewrite (Rmax_left a b) by (apply Rminus_le; elementary bits; interval with (i_prec bits))
  | |- context [ Rmax ?a ?b ] => rewrite (Rmax_right a b) by (apply Rminus_le; elementary bits; interval with (i_prec bits))
  | |- context [ Rmin ?a ?b ] => rewrite (Rmin_left a b) by (apply Rminus_le; elementary bits; interval with (i_prec bits))
  | |- context [ Rmin ?a ?b ] => rewrite (Rmin_right a b) by (apply Rminus_le; elementary bits; interval with (i_prec bits))
  end.

Ltac numerically bits := apply Rminus_lt; elementary bits; interval with (i_prec bits).
