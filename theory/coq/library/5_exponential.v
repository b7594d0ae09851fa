Lemma exp_increases {a u b v} : a = exp u -> b = exp v -> (v <= u -> b <= a) /\ (v < u -> b < a).
Proof. intros -> ->; split; [ intros [H | ->]; [ left | lra ] | ]; now apply exp_increasing. Qed.

Lemma equal_exponents {a u b v} : a = exp u -> b = exp v -> u = v -> a = b.
Proof. congruence. Qed.

Lemma equal_values {a u b v} : a = exp u -> b = exp v -> a = b -> u = v.
Proof. intros -> ->; apply exp_inv. Qed.

Lemma exp_above_tangent {a u b v} : a = exp u -> b = exp v ->
  a * (1 + v - u) <= b /\ (a * (1 + v - u) < b \/ v = u).
Proof.
  intros -> ->; destruct (Req_dec v u) as [-> | N]; [ lra | ].
  assert (E : exp v = exp u * exp (v - u)) by (rewrite <- exp_plus; f_equal; ring).
  assert (1 + (v - u) < exp (v - u)) by (apply exp_ineq1; lra).
  assert (exp u * (1 + v - u) < exp v) by (generalize (exp_pos u); nra). lra.
Qed.

Lemma exp_quadratic u : (0 < u -> 1 + u + u ^ 2 / 2 < exp u) /\ (u < 0 -> exp u < 1 + u + u ^ 2 / 2).
Proof.
  assert (D : forall t, slope (fun x => exp x + (-1 + -1 * x + -1 / 2 * (x * x))) t (exp t - 1 - t))
    by (intro; eapply slope_at; [ differentiate | lra ]).
  destruct (sign_from_slope D ltac:(cbv beta; rewrite exp_0; lra) u) as [A B].
  split; intro H; [ destruct (A H) as [t T] | destruct (B H) as [t T] ];
    assert (1 + t < exp t) by (apply exp_ineq1; lra); nra.
Qed.

Lemma exp_taylor {a u} : a = exp u ->
  1 + u + u ^ 2 / 2 + u ^ 3 / 6 <= a /\ (0 < u -> 1 + u + u ^ 2 / 2 < a) /\ (u < 0 -> a < 1 + u + u ^ 2 / 2).
Proof.
  intros ->; split; [ | apply exp_quadratic ].
  assert (D : forall t, slope (fun x => exp x + (-1 + -1 * x + -1 / 2 * (x * x) + -1 / 6 * (x * x * x))) t
    (exp t - 1 - t - t ^ 2 / 2)) by (intro; eapply slope_at; [ differentiate | lra ]).
  destruct (sign_from_slope D ltac:(cbv beta; rewrite exp_0; lra) u) as [A B].
  destruct (Rtotal_order u 0) as [H | [-> | H]]; [ | rewrite exp_0; lra | ].
  - destruct (B H) as [t T]; assert (exp t < 1 + t + t ^ 2 / 2) by (apply exp_quadratic; lra); nra.
  - destruct (A H) as [t T]; assert (1 + t + t ^ 2 / 2 < exp t) by (apply exp_quadratic; lra); nra.
Qed.

Lemma exp_pade {a u} : a = exp u -> (0 < u -> a * (2 - u) < 2 + u) /\ (u < 0 -> 2 + u < a * (2 - u)).
Proof.
  intros ->.
  assert (D : forall t, slope (fun x => 2 + x + exp x * (x + -2)) t (1 - exp t * (1 - t)))
    by (intro; eapply slope_at; [ differentiate | lra ]).
  destruct (sign_from_slope D ltac:(cbv beta; rewrite exp_0; lra) u) as [A B].
  split; intro H; [ destruct (A H) as [t T] | destruct (B H) as [t T] ];
    assert (exp t * (1 - t) < 1) by (generalize (exp_above_tangent (eq_refl (exp t)) (eq_sym exp_0)); lra); nra.
Qed.

Lemma exp_above_line c h {a u} : h <= exp c -> 0 <= h -> a = exp u -> h * (u - c + 1) <= a.
Proof.
  intros C H E; destruct (exp_above_tangent (eq_refl (exp c)) E) as [T _].
  generalize (exp_pos u); destruct (Rle_dec 0 (u - c + 1)); nra.
Qed.

Lemma exp_below_chord l r s e {a u} : l < r -> exp l <= s -> exp r <= e -> a = exp u ->
  (l <= u -> u <= r -> a * (r - l) <= s * (r - u) + e * (u - l)) /\ (u <= l -> a <= s).
Proof.
  intros L S E A; split.
  - destruct (exp_above_tangent A (eq_refl (exp l))) as [P _], (exp_above_tangent A (eq_refl (exp r))) as [Q _].
    intros; assert (0 <= (s - a * (1 + l - u)) * (r - u)) by (apply mul_nonneg; lra).
    assert (0 <= (e - a * (1 + r - u)) * (u - l)) by (apply mul_nonneg; lra). lra.
  - generalize (exp_increases (eq_refl (exp l)) A); lra.
Qed.

Lemma tanh_by_exp x : tanh x = (exp x - exp (- x)) * / (exp x + exp (- x)).
Proof. unfold tanh, sinh, cosh; field; generalize (exp_pos x) (exp_pos (- x)); lra. Qed.
