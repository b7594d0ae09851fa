Definition factorial (n : R) : R := product (fun k => k) 1 n.

Definition harmonic (n : R) : R := sum (fun k => / k) 1 n.

Definition binomial (n k : R) : R :=
  if Rle_dec 0 k then if Rle_dec k n then factorial n / (factorial k * factorial (n - k)) else 0 else 0.

Lemma factorial_at_least_one n : 1 <= factorial n.
Proof. apply (total_keeps (Rle 1)); intros; nra. Qed.

Lemma factorial_pos n : 0 < factorial n.
Proof. generalize (factorial_at_least_one n); lra. Qed.

Lemma factorial_integer n : integer (factorial n).
Proof. now apply product_integer. Qed.

Lemma factorial_start n : (n = 0 -> factorial n = 1) /\ 1 <= factorial n.
Proof. split; [ intro; apply total_empty; lra | apply factorial_at_least_one ]. Qed.

Lemma factorial_step n : integer n -> 1 <= n -> factorial n = n * factorial (-1 + n).
Proof.
  intros; unfold factorial, product; rewrite total_last by easy; replace (-1 + n) with (n - 1); ring.
Qed.

Lemma harmonic_start n : (n = 0 -> harmonic n = 0) /\ 0 <= harmonic n.
Proof. split; [ intro; apply total_empty; lra | apply sum_nonneg; intros; apply inv_nonneg; lra ]. Qed.

Lemma harmonic_step n : integer n -> 1 <= n -> harmonic n = harmonic (-1 + n) + / n.
Proof.
  intros; unfold harmonic, sum; rewrite total_last by easy; replace (-1 + n) with (n - 1); ring.
Qed.

Lemma binomial_within n k : 0 <= k <= n -> binomial n k = factorial n / (factorial k * factorial (n - k)).
Proof. unfold binomial; repeat destruct Rle_dec; lra. Qed.

Lemma binomial_outside n k : ~ 0 <= k <= n -> binomial n k = 0.
Proof. unfold binomial; repeat destruct Rle_dec; lra. Qed.

Lemma binomial_pos n k : 0 <= k <= n -> 0 < binomial n k.
Proof. intro; rewrite binomial_within by easy; apply mul_pos, inv_pos, mul_pos; apply factorial_pos. Qed.

Lemma binomial_nonneg n k : 0 <= binomial n k.
Proof. generalize (binomial_pos n k) (binomial_outside n k); lra. Qed.

Lemma binomial_by_factorials n k :
  (0 <= k <= n -> binomial n k * factorial k * factorial (n + -1 * k) = factorial n) /\ (n < k -> binomial n k = 0).
Proof.
  split; intro; [ rewrite binomial_within by easy | apply binomial_outside; lra ].
  replace (n + -1 * k) with (n - k) by ring; field; generalize (factorial_pos k) (factorial_pos (n - k)); lra.
Qed.

Lemma binomial_none {n} : integer n /\ 0 <= n -> binomial n 0 = 1.
Proof.
  intros [_ H]; rewrite binomial_within, Rminus_0_r, (proj1 (factorial_start 0)) by lra.
  field; generalize (factorial_pos n); lra.
Qed.

Lemma factorial_next {n} : integer n -> 0 <= n -> factorial (n + 1) = (n + 1) * factorial n.
Proof. intros; rewrite factorial_step; [ do 2 f_equal | apply add_integer, integer_IZR | ]; auto; lra. Qed.

Lemma binomial_right {n k} : integer n -> integer k -> 0 <= k -> binomial n (k + 1) = binomial n k * (n - k) / (k + 1).
Proof.
  intros N K P; destruct (integer_gap _ (sub_integer N K)) as [H | H].
  - rewrite binomial_outside by lra; destruct (Req_dec n k) as [-> | ]; [ | rewrite binomial_outside ]; lra.
  - rewrite !binomial_within, (factorial_next K), (factorial_step (n - k)) by (auto using sub_integer; lra).
    replace (-1 + (n - k)) with (n - (k + 1)) by ring.
    field; generalize (factorial_pos k) (factorial_pos (n - (k + 1))); lra.
Qed.

Lemma binomial_up {n k} : integer n -> integer k -> 0 <= k -> binomial (n + 1) (k + 1) = binomial n k * (n + 1) / (k + 1).
Proof.
  intros N K P; destruct (Rle_dec k n); [ | rewrite !binomial_outside; lra ].
  rewrite !binomial_within, (factorial_next K), (factorial_next N) by lra.
  replace (n + 1 - (k + 1)) with (n - k) by ring; field; generalize (factorial_pos k) (factorial_pos (n - k)); lra.
Qed.

Lemma binomial_next {n j v} k : integer n /\ 0 <= n -> binomial n j = v -> integer k -> 1 <= k /\ j = k - 1 ->
  binomial n k = v * (n - j) / k.
Proof.
  intros [N _] <- K [L ->]; generalize (binomial_right N (sub_integer K (integer_IZR 1))).
  replace (k - 1 + 1) with k by ring; lra.
Qed.

Lemma binomial_by_rows n : integer n /\ 0 <= n -> forall k, integer k -> integer (binomial n k) /\ binomial n k <= exp (n * ln 2).
Proof.
  assert (E : forall n k, integer n /\ 0 <= n -> k <= 0 -> integer (binomial n k) /\ binomial n k <= exp (n * ln 2)).
  { intros m k M H; assert (1 <= exp (m * ln 2)) by (generalize (exp_ineq1_le (m * ln 2)) (ln_pos 2); nra).
    destruct H as [H | ->]; [ rewrite binomial_outside by lra | rewrite (binomial_none M) ];
      (split; [ apply integer_IZR | lra ]). }
  revert n; refine (by_induction (fun n => forall k, integer k -> _ /\ _) (integer_IZR 0) _ _).
  - intros k K; destruct (Rle_dec k 0); [ apply E; auto; split; [ apply integer_IZR | lra ] | ].
    rewrite binomial_outside by lra; split; [ apply integer_IZR | apply weakly, exp_pos ].
  - intros n [N P] H k K; destruct (integer_gap k K).
    + apply E; auto; split; [ apply add_integer, integer_IZR | ]; auto; lra.
    + pose proof (sub_integer K (integer_IZR 1)) as J; destruct (H k K), (H _ J).
      assert (S : binomial (n + 1) (k - 1 + 1) = binomial n (k - 1) + binomial n (k - 1 + 1))
        by (rewrite (binomial_up N J), (binomial_right N J) by lra; field; lra).
      replace (k - 1 + 1) with k in S by ring; rewrite S; split; [ now apply add_integer | ].
      rewrite Rmult_plus_distr_r, exp_plus, Rmult_1_l, exp_ln; lra.
Qed.

Lemma binomial_integer {n k} : integer n -> integer k -> integer (binomial n k).
Proof.
  intros N K; destruct (Rle_dec 0 n); [ now apply binomial_by_rows | ].
  rewrite binomial_outside by lra; apply integer_IZR.
Qed.

Lemma ln_weakly a b : 0 < a -> a <= b -> ln a <= ln b.
Proof. intros P [H | ->]; [ left; now apply ln_increasing | lra ]. Qed.

Lemma ln_of_ratio v a b : 0 < v -> 0 < a -> 0 < b -> ln (v * a / b) = ln v + ln a - ln b.
Proof. intros; unfold Rdiv; rewrite !ln_mult, ln_Rinv; auto using mul_pos, inv_pos. Qed.

Lemma binomial_above n : integer n -> forall k, integer k /\ 0 <= k -> k <= n ->
  ln (binomial n k) <= k * ln n - ln (factorial k).
Proof.
  intro N; refine (by_induction (fun k => k <= n -> _ <= _) (integer_IZR 0) _ _).
  - intro; rewrite binomial_none, (proj1 (factorial_start 0)), ln_1 by easy; lra.
  - intros k [K P] H L; generalize (binomial_pos n k) (factorial_pos k) (ln_weakly (n - k) n); intros.
    rewrite (binomial_right N K P), (factorial_next K P), ln_of_ratio, ln_mult; lra.
Qed.

Lemma binomial_below d k : integer d /\ 0 <= d -> forall j, integer j /\ 0 <= j -> j <= k ->
  j * (ln (d + k) - ln k) <= ln (binomial (d + j) j).
Proof.
  intros [D Q]; refine (by_induction (fun j => j <= k -> _ <= _) (integer_IZR 0) _ _).
  - intro; rewrite Rplus_0_r, binomial_none, ln_1 by easy; lra.
  - intros j [J P] H L; pose proof (binomial_pos (d + j) j).
    assert (M : ln ((d + k) * (j + 1)) <= ln ((d + j + 1) * k)) by (apply ln_weakly; nra).
    rewrite !ln_mult in M by lra.
    rewrite <- Rplus_assoc, (binomial_up (add_integer D J) J P), ln_of_ratio; lra.
Qed.

Lemma binomial_bounds n k : integer n -> integer (-1 + k) -> 1 <= k <= n ->
  0 < binomial n k /\ ln (binomial n k) <= k * ln n - ln (factorial k) /\
  k * (ln n - ln k) <= ln (binomial n k) /\ ln (binomial n k) <= n * ln 2.
Proof.
  intros N J L; assert (K : integer k) by (replace k with (-1 + k + 1) by ring; apply add_integer, integer_IZR; easy).
  assert (P : 0 < binomial n k) by (apply binomial_pos; lra); repeat split; auto.
  - apply binomial_above; intuition lra.
  - replace n with (n - k + k) by ring; apply binomial_below; auto using sub_integer; intuition (auto using sub_integer; lra).
  - rewrite <- (ln_exp (n * _)); apply ln_weakly, binomial_by_rows; intuition lra.
Qed.
