Definition slope (f : R -> R) (t d : R) : Prop := derivable_pt_lim f t d.

Lemma slope_const c t : slope (fun _ => c) t 0.
Proof. apply derivable_pt_lim_const. Qed.

Lemma slope_id t : slope (fun x => x) t 1.
Proof. apply derivable_pt_lim_id. Qed.

Lemma slope_add {f g t a b} : slope f t a -> slope g t b -> slope (fun x => f x + g x) t (a + b).
Proof. apply derivable_pt_lim_plus. Qed.

Lemma slope_mul {f g t a b} : slope f t a -> slope g t b -> slope (fun x => f x * g x) t (a * g t + f t * b).
Proof. apply derivable_pt_lim_mult. Qed.

Lemma slope_at {f t a} b : slope f t a -> a = b -> slope f t b.
Proof. now intros H <-. Qed.

Lemma slope_chain g {f t a} b : slope f t a -> slope g (f t) b -> slope (fun x => g (f x)) t (b * a).
Proof. apply derivable_pt_lim_comp. Qed.

Lemma slope_pow n d {f t a} : d = INR (S n) -> slope f t a -> slope (fun x => f x ^ S n) t (d * f t ^ n * a).
Proof. intros -> H; apply (slope_chain (fun y => y ^ S n) _ H), derivable_pt_lim_pow. Qed.

Lemma slope_exp {f t a} : slope f t a -> slope (fun x => exp (f x)) t (exp (f t) * a).
Proof. intro H; apply (slope_chain exp _ H), derivable_pt_lim_exp. Qed.

Lemma slope_ln {f t a} : slope f t a -> 0 < f t -> slope (fun x => ln (f x)) t (/ f t * a).
Proof. intros H P; now apply (slope_chain ln _ H), derivable_pt_lim_ln. Qed.

Lemma slope_inv {f t a} : slope f t a -> f t <> 0 -> slope (fun x => / f x) t (-1 * (/ f t) ^ 2 * a).
Proof.
  intros H N; apply (derivable_pt_lim_ext (fun x => 1 / f x)); [ intro; lra | ].
  eapply slope_at; [ apply (derivable_pt_lim_div _ _ _ _ _ (slope_const 1 t) H N) | unfold Rsqr; now field ].
Qed.

Lemma slope_sin {f t a} : slope f t a -> slope (fun x => sin (f x)) t (cos (f t) * a).
Proof. intro H; apply (slope_chain sin _ H), derivable_pt_lim_sin. Qed.

Lemma slope_cos {f t a} : slope f t a -> slope (fun x => cos (f x)) t (-1 * sin (f t) * a).
Proof. intro H; apply (slope_chain cos _ H); eapply slope_at; [ apply derivable_pt_lim_cos | lra ]. Qed.

Lemma slope_atan {f t a} : slope f t a -> slope (fun x => atan (f x)) t (/ (1 + f t ^ 2) * a).
Proof. intro H; apply (slope_chain atan _ H), derivable_pt_lim_atan. Qed.

Lemma slope_asin {f t a} :
  slope f t a -> f t < 1 -> -1 < f t -> slope (fun x => asin (f x)) t (/ root 2 (1 + -1 * f t ^ 2) * a).
Proof.
  intros H A B; apply (slope_chain asin _ H), (derive_pt_eq_1 _ _ _ (derivable_pt_asin _ (conj B A))).
  rewrite derive_pt_asin, sqrt_is_root; unfold Rdiv, Rsqr; rewrite Rmult_1_l; do 2 f_equal; ring.
Qed.

Lemma smooth {f t a} : slope f t a -> continuity_pt f t.
Proof. intro H; apply derivable_continuous_pt; now exists a. Qed.

Lemma stays_near {f t} e : continuity_pt f t -> 0 < e ->
  exists r, 0 < r /\ forall x, t - r < x < t + r -> f t - e < f x < f t + e.
Proof.
  intros C E; destruct (C e E) as [r [P H]]; exists r; split; auto; intros x X.
  destruct (Req_dec t x) as [-> | N]; [ lra | ].
  assert (D : Rabs (f x - f t) < e) by (apply H; repeat split; auto; apply Rabs_def1; lra).
  apply Rabs_def2 in D; lra.
Qed.

Lemma slope_power {f g t a b} : slope f t a -> slope g t b -> 0 < f t ->
  slope (fun x => power (f x) (g x)) t
    (g t * power (f t) (g t) * / f t * a + power (f t) (g t) * ln (f t) * b).
Proof.
  intros F G P; destruct (stays_near _ (smooth F) P) as [r [Q H]].
  apply (derivable_pt_lim_locally_ext (fun x => exp (g x * ln (f x))) _ _ (t - r) (t + r)); [ lra | | ].
  - intros x X; rewrite power_by_exp; auto; generalize (H x X); lra.
  - apply (slope_at _ (slope_exp (slope_mul G (slope_ln F P)))); rewrite power_by_exp by easy; ring.
Qed.

Lemma slope_root n d {f t a} : d = INR (S (S n)) -> slope f t a -> 0 < f t ->
  slope (fun x => root (S (S n)) (f x)) t (1 / d * (/ root (S (S n)) (f t)) ^ S n * a).
Proof.
  intros -> F P; apply (slope_at _ (slope_power F (slope_const (/ INR (S (S n))) t) P)).
  fold (root (S (S n)) (f t)); generalize (root_power n _ (weakly P)) (root_pos (S (S n)) P).
  generalize (root (S (S n)) (f t)); intros r <- Q; rewrite pow_inv, <- (tech_pow_Rmult r (S n)).
  field; repeat split; try apply pow_nonzero; try lra; now apply not_0_INR.
Qed.

Lemma steady_const c t : continuity_pt (fun _ => c) t.
Proof. exact (smooth (slope_const c t)). Qed.

Lemma steady_id t : continuity_pt (fun x => x) t.
Proof. exact (smooth (slope_id t)). Qed.

Lemma steady_add {f g t} : continuity_pt f t -> continuity_pt g t -> continuity_pt (fun x => f x + g x) t.
Proof. apply continuity_pt_plus. Qed.

Lemma steady_mul {f g t} : continuity_pt f t -> continuity_pt g t -> continuity_pt (fun x => f x * g x) t.
Proof. apply continuity_pt_mult. Qed.

Lemma steady_chain g {f t} : continuity_pt f t -> continuity_pt g (f t) -> continuity_pt (fun x => g (f x)) t.
Proof. apply continuity_pt_comp. Qed.

Lemma steady_pow n {f t} : continuity_pt f t -> continuity_pt (fun x => f x ^ n) t.
Proof. intro H; apply (steady_chain (fun y => y ^ n) H), derivable_continuous_pt, derivable_pt_pow. Qed.

Lemma steady_exp {f t} : continuity_pt f t -> continuity_pt (fun x => exp (f x)) t.
Proof. intro H; exact (steady_chain exp H (smooth (slope_exp (slope_id _)))). Qed.

Lemma steady_ln {f t} : continuity_pt f t -> 0 < f t -> continuity_pt (fun x => ln (f x)) t.
Proof. intros H P; exact (steady_chain ln H (smooth (slope_ln (slope_id _) P))). Qed.

Lemma steady_inv {f t} : continuity_pt f t -> f t <> 0 -> continuity_pt (fun x => / f x) t.
Proof. apply continuity_pt_inv. Qed.

Lemma steady_sin {f t} : continuity_pt f t -> continuity_pt (fun x => sin (f x)) t.
Proof. intro H; apply (steady_chain sin H), continuity_sin. Qed.

Lemma steady_cos {f t} : continuity_pt f t -> continuity_pt (fun x => cos (f x)) t.
Proof. intro H; apply (steady_chain cos H), continuity_cos. Qed.

Lemma steady_atan {f t} : continuity_pt f t -> continuity_pt (fun x => atan (f x)) t.
Proof. intro H; exact (steady_chain atan H (smooth (slope_atan (slope_id _)))). Qed.

Lemma steady_abs {f t} : continuity_pt f t -> continuity_pt (fun x => Rabs (f x)) t.
Proof. intro H; apply (steady_chain Rabs H), Rcontinuity_abs. Qed.

Lemma steady_near f t :
  (forall e, 0 < e -> exists r, 0 < r /\ forall x, t - r < x < t + r -> f t - e < f x < f t + e) ->
  continuity_pt f t.
Proof.
  intros H e E; destruct (H e E) as [r [P Q]]; exists r; split; auto; intros x [_ X].
  apply Rabs_def2 in X; apply Rabs_def1; generalize (Q x); lra.
Qed.

Lemma both_near {f g t} d e : continuity_pt f t -> continuity_pt g t -> 0 < d -> 0 < e ->
  exists r, 0 < r /\ forall x, t - r < x < t + r -> f t - d < f x < f t + d /\ g t - e < g x < g t + e.
Proof.
  intros F G D E; destruct (stays_near d F D) as [r [P A]], (stays_near e G E) as [s [Q B]].
  exists (Rmin r s); split; [ now apply Rmin_case | ].
  intros x X; generalize (min_beyond r s); split; [ apply A | apply B ]; lra.
Qed.

Lemma steady_max {f g t} : continuity_pt f t -> continuity_pt g t -> continuity_pt (fun x => Rmax (f x) (g x)) t.
Proof.
  intros F G; apply steady_near; intros e E; destruct (both_near e e F G E E) as [r [P H]].
  exists r; split; auto; intros x X; generalize (H x X); unfold Rmax; repeat destruct Rle_dec; lra.
Qed.

Lemma steady_min {f g t} : continuity_pt f t -> continuity_pt g t -> continuity_pt (fun x => Rmin (f x) (g x)) t.
Proof.
  intros F G; apply steady_near; intros e E; destruct (both_near e e F G E E) as [r [P H]].
  exists r; split; auto; intros x X; generalize (H x X); unfold Rmin; repeat destruct Rle_dec; lra.
Qed.

Lemma power_is_small b e c d : 0 < c <= e -> 0 < d -> Rabs b < Rmin 1 (exp (ln d / c)) -> - d < power b e < d.
Proof.
  intros C D B.
  assert (S : forall y, 0 < y < Rmin 1 (exp (ln d / c)) -> 0 < power y e < d).
  { intros y Y; generalize (min_beyond 1 (exp (ln d / c))); intro M; split; [ now apply power_pos | ].
    assert (ln y < 0) by (rewrite <- ln_1; apply ln_increasing; lra).
    assert (ln y < ln d / c) by (rewrite <- (ln_exp (_ / _)); apply ln_increasing; lra).
    assert (c * (ln d / c) = ln d) by (field; lra).
    rewrite power_by_exp, <- (exp_ln d) by easy; apply exp_increasing; nra. }
  apply Rabs_def2 in B; destruct (Rtotal_order b 0) as [N | [-> | P]].
  - destruct (classic (integer e)) as [I | I]; [ | rewrite power_outside; auto; lra ].
    generalize (power_of_opposite b e N I) (S (-1 * b)); lra.
  - rewrite power_of_zero; lra.
  - generalize (S b); lra.
Qed.

Lemma steady_power {f g t} : continuity_pt f t -> continuity_pt g t ->
  0 < f t \/ 0 <= f t /\ 0 < g t -> continuity_pt (fun x => power (f x) (g x)) t.
Proof.
  intros F G H; destruct (Rlt_dec 0 (f t)) as [P | N].
  - destruct (stays_near _ F P) as [r [Q A]].
    apply (continuity_pt_locally_ext (fun x => exp (g x * ln (f x))) _ r); auto.
    + intros x X; apply Rabs_def2 in X; rewrite power_by_exp; auto; generalize (A x); lra.
    + exact (steady_exp (steady_mul G (steady_ln F P))).
  - assert (Z : f t = 0) by lra. apply steady_near; intros d D.
    destruct (both_near (Rmin 1 (exp (ln d / (g t / 2)))) (g t / 2) F G) as [r [Q A]];
      [ apply Rmin_case; [ lra | apply exp_pos ] | lra | ].
    exists r; split; auto; intros x X; specialize (A x X); rewrite Z, power_of_zero by lra.
    enough (- d < power (f x) (g x) < d) by lra.
    apply (power_is_small _ _ (g t / 2)); try apply Rabs_def1; lra.
Qed.

Lemma steady_root n {f t} : continuity_pt f t -> continuity_pt (fun x => root (S (S n)) (f x)) t.
Proof.
  intro F; apply (continuity_pt_locally_ext (fun x => root (S (S n)) (Rmax (f x) 0)) _ 1); [ lra | | ].
  - intros x _; unfold Rmax; destruct Rle_dec; auto; rewrite !root_outside; lra.
  - apply (steady_power (steady_max F (steady_const 0 t)) (steady_const _ t)).
    right; split; [ apply Rmax_r | apply inv_pos, lt_0_INR; lia ].
Qed.

Lemma mean_value (f d : R -> R) a b :
  (forall t, a <= t /\ t <= b -> continuity_pt f t) -> (forall t, a < t /\ t < b -> slope f t (d t)) ->
  a < b -> exists t, (a < t /\ t < b) /\ f b - f a = d t * (b - a).
Proof.
  intros C D L.
  destruct (MVT f id a b (fun t T => exist _ (d t) (D t T)) (fun t _ => derivable_pt_id t) L C) as [t [T E]].
  - intros; apply steady_id.
  - exists t; split; auto; rewrite derive_pt_id in E; unfold id in E; simpl in E; lra.
Qed.

Lemma rises_strictly (f d : R -> R) a b :
  (forall t, a <= t /\ t <= b -> continuity_pt f t) ->
  (forall t, a < t /\ t < b -> slope f t (d t) /\ 0 < d t) -> a < b -> f a < f b.
Proof.
  intros C D L; destruct (mean_value f d a b C) as [t [T E]]; [ apply D | easy | ].
  destruct (D t T); nra.
Qed.

Lemma rises (f d : R -> R) a b :
  (forall t, a <= t /\ t <= b -> continuity_pt f t) ->
  (forall t, a < t /\ t < b -> slope f t (d t) /\ 0 <= d t) -> a <= b -> f a <= f b.
Proof.
  intros C D [L | ->]; [ | lra ]; destruct (mean_value f d a b C) as [t [T E]]; [ apply D | easy | ].
  destruct (D t T); nra.
Qed.

(* A function that is 0 at 0 has the sign of its derivative to the right, and the other sign to the left. *)
Lemma sign_from_slope {f d : R -> R} : (forall t, slope f t (d t)) -> f 0 = 0 -> forall x,
  (0 < x -> exists t, 0 < t < x /\ f x = d t * x) /\ (x < 0 -> exists t, x < t < 0 /\ f x = d t * x).
Proof.
  intros D Z x; split; intro L;
    destruct (mean_value f d _ _ (fun t _ => smooth (D t)) (fun t _ => D t) L) as [t T]; exists t; lra.
Qed.

Ltac differentiate :=
  lazymatch goal with
  | |- slope (fun _ => ?c) _ _ => apply slope_const
  | |- slope (fun x => x) _ _ => apply slope_id
  | |- slope (fun x => @?f x + @?g x) _ _ => apply (@slope_add f g); differentiate
  | |- slope (fun x => @?f x * @?g x) _ _ => apply (@slope_mul f g); differentiate
  | |- slope exp _ _ => apply derivable_pt_lim_exp
  | |- slope (fun x => exp x) _ _ => apply derivable_pt_lim_exp
  end.
