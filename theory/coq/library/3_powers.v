(* b to the e. 0^0 is 1, and a negative base needs an integer exponent. *)
Definition power (b e : R) : R :=
  if Rlt_dec 0 b then exp (e * ln b) else if Req_EM_T (floor e) e then powerRZ b (Int_part e) else 0.

Definition root (n : nat) (x : R) : R := power x (/ INR n).

Lemma power_by_exp b e : 0 < b -> power b e = exp (e * ln b).
Proof. unfold power; now destruct Rlt_dec. Qed.

Lemma power_IZR b z : power b (IZR z) = powerRZ b z.
Proof.
  unfold power; destruct Rlt_dec; [ now rewrite powerRZ_Rpower | ].
  destruct Req_EM_T as [ | N ]; [ now rewrite Int_part_IZR | destruct N; apply integer_IZR ].
Qed.

Lemma power_outside b e : b <= 0 -> ~ integer e -> power b e = 0.
Proof. unfold power, integer; destruct Rlt_dec; [ | destruct Req_EM_T ]; lra. Qed.

Lemma power_nat b e n : e = INR n -> power b e = b ^ n.
Proof. intros ->; now rewrite INR_IZR_INZ, power_IZR, <- pow_powerRZ. Qed.

Lemma power_minus_nat b e n : e = - INR n -> power b e = (/ b) ^ n.
Proof.
  intros ->; now rewrite INR_IZR_INZ, <- opp_IZR, power_IZR, powerRZ_neg', <- pow_powerRZ, pow_inv.
Qed.

Lemma power_of_zero e : e <> 0 -> power 0 e = 0.
Proof.
  intro N; destruct (classic (integer e)) as [H | H]; [ | apply power_outside; auto; lra ].
  destruct (integer_witness H) as [[ | p | p] ->]; [ easy | | ]; rewrite power_IZR; simpl;
    rewrite pow_i by lia; auto using Rinv_0.
Qed.

Lemma power_of_one e : power 1 e = 1.
Proof. rewrite power_by_exp, ln_1, Rmult_0_r by lra; apply exp_0. Qed.

Lemma power_of_exp a e : power (exp a) e = exp (a * e).
Proof. now rewrite power_by_exp, ln_exp, Rmult_comm by apply exp_pos. Qed.

Lemma power_pos {b} e : 0 < b -> 0 < power b e.
Proof. intro; rewrite power_by_exp by easy; apply exp_pos. Qed.

Lemma power_nonneg {b} e : 0 <= b -> 0 <= power b e.
Proof.
  intros [H | <-]; [ now apply weakly, power_pos | ].
  destruct (Req_dec e 0) as [-> | N]; [ rewrite power_IZR; simpl | rewrite power_of_zero by easy ]; lra.
Qed.

Lemma power_sign b e : 0 < b -> 0 < power b e.
Proof. apply power_pos. Qed.

Lemma power_at_special_values b e :
  (b = 0 -> 0 < e -> power b e = 0) /\ (e = 0 -> power b e = 1) /\ (e = 1 -> power b e = b).
Proof.
  repeat split; intros ->; [ intro; apply power_of_zero; lra | | ]; rewrite power_IZR; simpl; ring.
Qed.

Lemma power_step b e : 0 <= b \/ integer e -> b <> 0 \/ 0 <= e -> power b (1 + e) = b * power b e.
Proof.
  intros A B; destruct (Rtotal_order b 0) as [N | [-> | P]].
  - destruct A as [A | A]; [ lra | ]; destruct (integer_witness A) as [z ->].
    rewrite <- plus_IZR, !power_IZR, powerRZ_add by lra; simpl; ring.
  - rewrite power_of_zero; lra.
  - now rewrite !power_by_exp, Rmult_plus_distr_r, exp_plus, Rmult_1_l, exp_ln.
Qed.

Lemma power_integer {b e} : integer b -> integer e -> 0 <= e -> integer (power b e).
Proof.
  intros B E P; destruct (natural_witness E P) as [n N]; rewrite (power_nat _ _ _ N); now apply pow_integer.
Qed.

Lemma power_of_double b z : power b (2 * IZR z) = powerRZ (b * b) z.
Proof.
  rewrite <- mult_IZR, power_IZR; destruct z; simpl; rewrite ?Pos2Nat.inj_xO, ?pow_Rsqr; easy.
Qed.

Lemma power_even b e {h} : integer h -> e = 2 * h -> power b e = power (-1 * b) e.
Proof. intros H ->; destruct (integer_witness H) as [z ->]; rewrite !power_of_double; f_equal; ring. Qed.

Lemma power_odd b e {h} : integer h -> e = 2 * h - 1 -> b < 0 -> power b e = - power (-1 * b) e.
Proof.
  intros H E N.
  assert (I : integer e) by (subst; apply sub_integer; [ apply mul_integer | ]; auto using integer_IZR).
  assert (S : power b (1 + e) = power (-1 * b) (1 + e)) by (apply (power_even _ _ H); lra).
  rewrite !power_step in S by (auto; lra). apply (Rmult_eq_reg_l b); lra.
Qed.

Lemma power_of_opposite b e :
  b < 0 -> integer e -> power b e = power (-1 * b) e \/ power b e = - power (-1 * b) e.
Proof.
  intros N H; destruct (integer_witness H) as [z ->]; destruct (Z.Even_or_Odd z) as [[h ->] | [h ->]].
  - left; apply (power_even _ _ (integer_IZR h)), mult_IZR.
  - right; apply (power_odd _ _ (integer_IZR (h + 1))); auto; rewrite !plus_IZR, mult_IZR; ring.
Qed.

Lemma even_power_nonneg b e {h} : integer h -> e = 2 * h -> 0 <= power b e.
Proof.
  intros H E; destruct (Rle_dec 0 b); [ | rewrite (power_even _ _ H E) ]; apply power_nonneg; lra.
Qed.

Lemma exp_pow u n : exp u ^ n = exp (INR n * u).
Proof. rewrite <- (power_nat _ (INR n)), power_of_exp by easy; f_equal; ring. Qed.

Lemma root_outside n x : x <= 0 -> root (S (S n)) x = 0.
Proof.
  intro H; apply power_outside, (fractional 0); auto.
  assert (1 < INR (S (S n))) by (rewrite !S_INR; generalize (pos_INR n); lra).
  split; [ apply inv_pos; lra | rewrite Rplus_0_l, <- Rinv_1; apply Rinv_lt_contravar; lra ].
Qed.

Lemma root_pos n {x} : 0 < x -> 0 < root n x.
Proof. apply power_pos. Qed.

Lemma root_nonneg n x : 0 <= root (S (S n)) x.
Proof. destruct (Rlt_dec 0 x); [ now apply weakly, root_pos | rewrite root_outside; lra ]. Qed.

Lemma root_sign n x : 0 < x -> 0 < root (S (S n)) x.
Proof. apply root_pos. Qed.

Lemma root_power n x : 0 <= x -> root (S (S n)) x ^ S (S n) = x.
Proof.
  intros [H | <-]; [ | rewrite root_outside; simpl; lra ].
  unfold root; rewrite power_by_exp, exp_pow, <- Rmult_assoc, Rinv_r, Rmult_1_l, exp_ln; auto.
  now apply not_0_INR.
Qed.

Lemma root_of n x r : 0 <= r -> r ^ S (S n) = x -> root (S (S n)) x = r.
Proof.
  intros [H | <-] <-; [ | apply root_outside; simpl; lra ].
  unfold root; rewrite power_by_exp, ln_pow, <- Rmult_assoc, Rinv_l, Rmult_1_l, exp_ln; auto using pow_lt.
  now apply not_0_INR.
Qed.

Lemma sqrt_is_root x : sqrt x = root 2 x.
Proof.
  destruct (Rle_dec x 0); [ now rewrite sqrt_neg_0, root_outside | ].
  symmetry; apply root_of; [ apply sqrt_pos | apply pow2_sqrt; lra ].
Qed.

Lemma power_by_root b e p q : ~ integer e -> e = INR (S p) / INR (S (S q)) -> power b e = root (S (S q)) b ^ S p.
Proof.
  intros F E; destruct (Rlt_dec 0 b); [ | rewrite power_outside, root_outside by (auto; lra); simpl; ring ].
  unfold root; rewrite !power_by_exp, exp_pow, E by easy; f_equal; unfold Rdiv; ring.
Qed.

Lemma power_by_inverse_root b e p q :
  ~ integer e -> e = - INR (S p) / INR (S (S q)) -> power b e = (/ root (S (S q)) b) ^ S p.
Proof.
  intros F E; destruct (Rlt_dec 0 b).
  - unfold root; rewrite !power_by_exp, <- exp_Ropp, exp_pow, E by easy; f_equal; unfold Rdiv; ring.
  - rewrite power_outside, root_outside, Rinv_0 by (auto; lra); simpl; ring.
Qed.

Lemma ln_pos x : 1 < x -> 0 < ln x.
Proof. intro; rewrite <- ln_1; apply ln_increasing; lra. Qed.

Lemma log_of_product a b : 0 < a -> 0 < b -> ln (a * b) = ln a + ln b.
Proof. apply ln_mult. Qed.

Lemma log_of_power b e : 0 < b -> ln (power b e) = e * ln b.
Proof. intro; now rewrite power_by_exp, ln_exp. Qed.

Lemma graph_self {x} : 0 < x -> x = exp (ln x).
Proof. intro; now rewrite exp_ln. Qed.

Lemma graph_power {b} e : 0 < b -> power b e = exp (e * ln b).
Proof. apply power_by_exp. Qed.

Lemma graph_root {x} n d : d = INR n -> 0 < x -> root n x = exp (1 / d * ln x).
Proof. intros -> H; unfold root; rewrite power_by_exp by easy; f_equal; lra. Qed.

Lemma graph_inv {v u} : v = exp u -> / v = exp (- u).
Proof. intros ->; now rewrite exp_Ropp. Qed.

Lemma graph_pow {v u} n d : d = INR n -> v = exp u -> v ^ n = exp (d * u).
Proof. intros -> ->; apply exp_pow. Qed.

Lemma graph_mul {a b u v} : a = exp u -> b = exp v -> a * b = exp (u + v).
Proof. intros -> ->; now rewrite exp_plus. Qed.

Lemma graph_at {v u} w : v = exp u -> u = w -> v = exp w.
Proof. now intros -> ->. Qed.
