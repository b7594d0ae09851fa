Definition choice (s a b : R) : R := if Rlt_dec 0 s then a else b.

Definition sign (x : R) : R := if Rlt_dec 0 x then 1 else if Rlt_dec 0 (- x) then -1 else 0.

Lemma choice_by_sign s a b : (0 < s -> choice s a b = a) /\ (s <= 0 -> choice s a b = b).
Proof. unfold choice; destruct Rlt_dec; lra. Qed.

Lemma choice_keeps (P : R -> Prop) s {a b} : P a -> P b -> P (choice s a b).
Proof. unfold choice; now destruct Rlt_dec. Qed.

Lemma if_below a b x y : (if Rlt_dec a b then x else y) = choice (b - a) x y.
Proof. unfold choice; repeat destruct Rlt_dec; lra. Qed.

Lemma if_at_most a b x y : (if Rle_dec a b then x else y) = choice (a - b) y x.
Proof. unfold choice; destruct Rle_dec, Rlt_dec; lra. Qed.

Lemma if_equal a b x y : (if Req_EM_T a b then x else y) = choice (Rabs (a - b)) y x.
Proof. unfold choice, Rabs; destruct Req_EM_T, Rlt_dec, Rcase_abs; lra. Qed.

Lemma abs_is_above x : x <= Rabs x /\ - x <= Rabs x.
Proof. unfold Rabs; destruct Rcase_abs; lra. Qed.

Lemma abs_is_attained x : Rabs x = x \/ Rabs x = - x.
Proof. unfold Rabs; destruct Rcase_abs; lra. Qed.

Lemma abs_integer {x} : integer x -> integer (Rabs x).
Proof.
  intro H; destruct (integer_witness H) as [z ->]; rewrite <- abs_IZR; apply integer_IZR.
Qed.

Lemma max_beyond a b : a <= Rmax a b /\ b <= Rmax a b.
Proof. split; [ apply Rmax_l | apply Rmax_r ]. Qed.

Lemma min_beyond a b : Rmin a b <= a /\ Rmin a b <= b.
Proof. split; [ apply Rmin_l | apply Rmin_r ]. Qed.

Lemma max_attained a b : Rmax a b = a \/ Rmax a b = b.
Proof. apply Rmax_case; auto. Qed.

Lemma min_attained a b : Rmin a b = a \/ Rmin a b = b.
Proof. apply Rmin_case; auto. Qed.

Lemma max_keeps (P : R -> Prop) {a b} : P a -> P b -> P (Rmax a b).
Proof. apply Rmax_case. Qed.

Lemma min_keeps (P : R -> Prop) {a b} : P a -> P b -> P (Rmin a b).
Proof. apply Rmin_case. Qed.

Lemma inv_pos {x} : 0 < x -> 0 < / x.
Proof. apply Rinv_0_lt_compat. Qed.

Lemma inv_nonneg {x} : 0 <= x -> 0 <= / x.
Proof. intros [H | <-]; [ apply weakly, inv_pos, H | rewrite Rinv_0; lra ]. Qed.

Lemma inv_of_mul {a b u v} : / a = u -> / b = v -> / (a * b) = u * v.
Proof. intros <- <-; apply Rinv_mult. Qed.

Lemma inv_of_pow a n : / a ^ n = (/ a) ^ n.
Proof. now rewrite pow_inv. Qed.

Lemma reciprocal_inverts x : x <> 0 -> x * / x = 1.
Proof. apply Rinv_r. Qed.

Lemma reciprocal_sign x : (0 < x -> 0 < / x) /\ (x < 0 -> / x < 0).
Proof. split; [ apply Rinv_0_lt_compat | apply Rinv_lt_0_compat ]. Qed.

Lemma cancelling {x} n (H : x <> 0) t s : t = s * (x * / x) ^ n -> t = s.
Proof. rewrite Rinv_r, pow1 by easy; lra. Qed.
