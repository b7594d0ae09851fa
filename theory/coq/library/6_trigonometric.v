Lemma wave_is_bounded_sin x : sin x <= 1 /\ -1 <= sin x.
Proof. generalize (SIN_bound x); lra. Qed.

Lemma wave_is_bounded_cos x : cos x <= 1 /\ -1 <= cos x.
Proof. generalize (COS_bound x); lra. Qed.

Lemma pythagoras x : sin x ^ 2 + cos x ^ 2 = 1.
Proof. generalize (sin2_cos2 x); unfold Rsqr; lra. Qed.

Lemma sine_within x : 0 < x -> - x < sin x < x.
Proof.
  intro H; split; [ | now apply sin_lt_x ].
  generalize (sin_gt_0 x H) (SIN_bound x) PI2_1; lra.
Qed.

Lemma sine_below_line x :
  (0 < x -> - x < sin x < x) /\ (x < 0 -> x < sin x < - x) /\ (x = 0 -> sin x = 0 /\ cos x = 1).
Proof.
  split; [ apply sine_within | split; [ | intros ->; now rewrite sin_0, cos_0 ] ].
  generalize (sine_within (- x)); rewrite sin_neg; lra.
Qed.

Lemma wave_signs x :
  (0 < x -> x < PI -> 0 < sin x) /\ (0 <= x -> x <= PI -> 0 <= sin x) /\
  (- PI < x -> x < 0 -> sin x < 0) /\ (- PI <= x -> x <= 0 -> sin x <= 0) /\
  (- (PI / 2) < x -> x < PI / 2 -> 0 < cos x) /\ (- (PI / 2) <= x -> x <= PI / 2 -> 0 <= cos x) /\
  (PI / 2 < x -> x < 3 * (PI / 2) -> cos x < 0) /\ (PI / 2 <= x -> x <= 3 * (PI / 2) -> cos x <= 0).
Proof.
  repeat split; auto using sin_gt_0, sin_ge_0, sin_lt_0_var, cos_gt_0, cos_ge_0, cos_lt_0, cos_le_0.
  generalize (sin_ge_0 (- x)); rewrite sin_neg; lra.
Qed.

Lemma contracts {f d : R -> R} : (forall t, slope f t (d t)) -> (forall t, -1 <= d t <= 1) ->
  forall x y, f x - f y <= Rabs (x + -1 * y) /\ f y - f x <= Rabs (x + -1 * y).
Proof.
  intros D B x y; destruct (abs_is_above (x + -1 * y)).
  destruct (Rtotal_order x y) as [L | [-> | L]]; [ | lra | ];
    destruct (mean_value f d _ _ (fun t _ => smooth (D t)) (fun t _ => D t) L) as [t T];
    destruct (B t); split; nra.
Qed.

Lemma wave_contracts_sin x y : sin x - sin y <= Rabs (x + -1 * y) /\ sin y - sin x <= Rabs (x + -1 * y).
Proof. apply (contracts derivable_pt_lim_sin COS_bound). Qed.

Lemma wave_contracts_cos x y : cos x - cos y <= Rabs (x + -1 * y) /\ cos y - cos x <= Rabs (x + -1 * y).
Proof. apply (contracts derivable_pt_lim_cos); intro t; generalize (SIN_bound t); lra. Qed.

Definition turned (x s c : R) : Prop := sin x = s /\ cos x = c.

Lemma turned_none : turned 0 0 1.
Proof. split; [ apply sin_0 | apply cos_0 ]. Qed.

Lemma turned_left {x s c} : turned x s c -> turned (x + PI / 2) c (- s).
Proof. unfold turned; rewrite sin_plus, cos_plus, sin_PI2, cos_PI2; lra. Qed.

Lemma turned_right {x s c} : turned x s c -> turned (x - PI / 2) (- c) s.
Proof. unfold turned; rewrite sin_minus, cos_minus, sin_PI2, cos_PI2; lra. Qed.

Lemma turned_at {x s c} y : turned x s c -> x = y -> sin y = s /\ cos y = c.
Proof. now intros H <-. Qed.

Lemma atan_values : atan 0 = 0 /\ atan 1 = PI / 4 /\ atan (-1) = - PI / 4.
Proof. change (-1) with (- (1)); rewrite atan_opp, atan_0, atan_1; lra. Qed.

Lemma asin_values : asin 0 = 0 /\ asin 1 = PI / 2 /\ asin (-1) = - PI / 2.
Proof. change (-1) with (- (1)); rewrite asin_opp, asin_0, asin_1; lra. Qed.

Lemma atan_is_bounded x : atan x < PI / 2 /\ - PI / 2 < atan x.
Proof. generalize (atan_bound x); lra. Qed.

Lemma atan_gains_less x y : y < x -> 0 <= y \/ x <= 0 -> atan x - atan y < x - y.
Proof.
  intros L H; pose proof derivable_pt_lim_atan as D.
  destruct (mean_value atan _ _ _ (fun t _ => smooth (D t)) (fun t _ => D t) L) as [t [T ->]].
  assert (0 < t ^ 2) by (destruct H; nra).
  assert (/ (1 + t ^ 2) < / 1) by (apply Rinv_lt_contravar; lra). nra.
Qed.

Lemma atan_increases_slowly x y :
  (y < x -> 0 < atan x - atan y < x - y) /\ (x < y -> 0 < atan y - atan x < y - x) /\ (x = y -> atan x = atan y).
Proof.
  assert (H : forall a b, b < a -> 0 < atan a - atan b < a - b).
  { intros a b L; generalize (atan_increasing _ _ L) (atan_gains_less a b) (atan_gains_less a 0) (atan_gains_less 0 b).
    lra. }
  split; [ apply H | split; [ apply H | congruence ] ].
Qed.

Lemma asin_inverts x : x <= 1 -> -1 <= x -> - (PI / 2) <= asin x <= PI / 2 /\ sin (asin x) = x.
Proof. intros; split; [ apply asin_bound | now apply sin_asin ]. Qed.

Lemma acos_by_asin x : acos x = PI / 2 - asin x.
Proof. unfold acos, asin; repeat destruct Rle_dec; lra. Qed.

Lemma asin_barely_rises x e : 0 < e -> exists r, 0 < r /\ forall y, y < x + r -> asin y < asin x + e.
Proof.
  intro E; destruct (Rlt_dec (PI / 2) (asin x + e)); [ exists 1; split; [ | intro y; generalize (asin_bound y) ]; lra | ].
  assert (C : forall y, (y <= -1 /\ asin y = - (PI / 2)) \/ (1 <= y /\ asin y = PI / 2) \/ sin (asin y) = y).
  { intro y; generalize (sin_asin y); unfold asin; repeat destruct Rle_dec; lra. }
  pose proof (asin_bound x); assert (sin (asin x) < sin (asin x + e)) by (apply sin_increasing_1; lra).
  exists (sin (asin x + e) - x); split; [ generalize (C x) (SIN_bound (asin x)); lra | ].
  intros y Y; generalize (C y) (asin_bound y) (sin_incr_1 (asin x + e) (asin y)) (SIN_bound (asin x + e)); lra.
Qed.

Lemma steady_asin {f t} : continuity_pt f t -> continuity_pt (fun x => asin (f x)) t.
Proof.
  intro F; apply (steady_chain asin F), steady_near; intros e E.
  destruct (asin_barely_rises (f t) e E) as [r [P A]], (asin_barely_rises (- f t) e E) as [s [Q B]].
  exists (Rmin r s); split; [ now apply Rmin_case | ].
  intros x X; generalize (min_beyond r s) (A x) (B (- x)); rewrite !asin_opp; lra.
Qed.
