Fixpoint joined (join : R -> R -> R) (none : R) (f : R -> R) (first : R) (count : nat) : R :=
  match count with O => none | S n => join (joined join none f first n) (f (first + INR n)) end.

(* The values of f at the integers from a to b, joined. *)
Definition total (join : R -> R -> R) (none : R) (f : R -> R) (a b : R) : R :=
  joined join none f (ceiling a) (Z.to_nat (Int_part (b - ceiling a + 1))).

Definition sum := total Rplus 0.

Definition product := total Rmult 1.

Definition factorial (n : R) : R := product (fun k => k) 1 n.

Definition harmonic (n : R) : R := sum (fun k => / k) 1 n.

Definition binomial (n k : R) : R :=
  if Rle_dec k n then factorial n / (factorial k * factorial (n - k)) else 0.

Lemma ceiling_integer a : integer (ceiling a).
Proof. unfold ceiling, floor; rewrite <- opp_IZR; apply integer_IZR. Qed.

Lemma ceiling_bounds a : a <= ceiling a < a + 1.
Proof. unfold ceiling; generalize (floor_bounds (- a)); lra. Qed.

Lemma ceiling_least {a k} : integer k -> a <= k -> ceiling a <= k.
Proof. intros K L; generalize (ceiling_bounds a) (integer_gap _ (sub_integer (ceiling_integer a) K)); lra. Qed.

Lemma ceiling_whole {a} : integer a -> ceiling a = a.
Proof. intro A; generalize (ceiling_least A (Rle_refl a)) (ceiling_bounds a); lra. Qed.

Lemma total_count join none f a b n :
  INR n <= b - ceiling a + 1 < INR n + 1 -> total join none f a b = joined join none f (ceiling a) n.
Proof.
  rewrite INR_IZR_INZ; intro H; apply floor_between, eq_IZR in H; unfold total; now rewrite H, Nat2Z.id.
Qed.

Lemma total_member a b n :
  (n < Z.to_nat (Int_part (b - ceiling a + 1)))%nat ->
  integer (ceiling a + INR n) /\ a <= ceiling a + INR n /\ ceiling a + INR n <= b.
Proof.
  intro H; split; [ apply add_integer; [ apply ceiling_integer | apply integer_INR ] | ].
  assert (L : (Z.of_nat n + 1 <= Int_part (b - ceiling a + 1))%Z) by lia.
  apply IZR_le in L; rewrite plus_IZR, <- INR_IZR_INZ in L.
  generalize (ceiling_bounds a) (pos_INR n) (base_Int_part (b - ceiling a + 1)); lra.
Qed.

Lemma total_related (P : R -> R -> Prop) join none f g a b : P none none ->
  (forall k s t, integer k /\ a <= k /\ k <= b -> P s t -> P (join s (f k)) (join t (g k))) ->
  P (total join none f a b) (total join none g a b).
Proof.
  intros N S; unfold total; generalize (total_member a b).
  induction (Z.to_nat (Int_part (b - ceiling a + 1))) as [ | n IH]; intro M; [ easy | ].
  apply S; [ apply M; lia | apply IH; intros; apply M; lia ].
Qed.

Lemma total_keeps (P : R -> Prop) join none f a b : P none -> (forall s t, P s -> P t -> P (join s t)) ->
  (forall k, integer k /\ a <= k /\ k <= b -> P (f k)) -> P (total join none f a b).
Proof. intros; apply (total_related (fun s _ => P s) join none f f); auto. Qed.

Lemma total_same join none f g a b a' b' : a = a' -> b = b' ->
  (forall k, integer k /\ a' <= k /\ k <= b' -> f k = g k) -> total join none f a b = total join none g a' b'.
Proof. intros -> -> H; apply total_related; auto; intros k s t K ->; now rewrite H. Qed.

Lemma total_neutral join none a b : join none none = none -> total join none (fun _ => none) a b = none.
Proof. intro H; apply (total_keeps (fun s => s = none)); auto; now intros s t -> ->. Qed.

Lemma total_limits join none f a b a' b' : a = a' /\ b = b' -> total join none f a b = total join none f a' b'.
Proof. now intros [-> ->]. Qed.

Lemma total_empty join none f a b : b < a -> total join none f a b = none.
Proof. intro H; apply (total_related (fun s _ => s = none) join none f f); auto; intros; lra. Qed.

Lemma total_last join none f a b :
  integer b /\ a <= b -> total join none f a b = join (total join none f a (b - 1)) (f b).
Proof.
  intros [B L]; pose proof (ceiling_least B L).
  destruct (natural_witness (sub_integer B (ceiling_integer a))) as [n N]; [ lra | ].
  rewrite (total_count _ _ _ _ _ (S n)), (total_count _ _ _ _ _ n) by (rewrite ?S_INR; lra).
  simpl; do 2 f_equal; lra.
Qed.

Lemma total_next {join none f a c s} b : total join none f a c = s -> integer b -> a <= b /\ c = b - 1 ->
  total join none f a b = join s (f b).
Proof. intros <- B [L ->]; now apply total_last. Qed.

Lemma total_first join none f a b : (forall x, join none x = join x none) ->
  (forall x y z, join (join x y) z = join x (join y z)) ->
  integer a /\ a <= b -> total join none f a b = join (f a) (total join none f (a + 1) b).
Proof.
  intros N J [A L]; pose proof (ceiling_whole A) as C.
  pose proof (ceiling_whole (add_integer A (integer_IZR 1))) as D.
  destruct (natural_witness (floor_integer (b - a))) as [n E]; [ apply floor_nonneg; lra | ].
  pose proof (floor_bounds (b - a)).
  rewrite (total_count _ _ _ _ _ (S n)), (total_count _ _ _ _ _ n), C, D by (rewrite ?S_INR; lra).
  clear E; induction n; [ simpl; now rewrite Rplus_0_r | ].
  change (joined join none f a (S (S n))) with (join (joined join none f a (S n)) (f (a + INR (S n)))).
  rewrite IHn, J, S_INR; simpl; do 3 f_equal; ring.
Qed.

Lemma sum_nonneg f a b : (forall k, integer k /\ a <= k /\ k <= b -> 0 <= f k) -> 0 <= sum f a b.
Proof. apply (total_keeps (Rle 0)); intros; lra. Qed.

Lemma sum_pos f a b : integer b -> a <= b -> (forall k, integer k /\ a <= k /\ k <= b -> 0 < f k) -> 0 < sum f a b.
Proof.
  intros B L H; unfold sum; rewrite total_last by easy; apply add_pos_right; [ | apply H; intuition lra ].
  apply sum_nonneg; intros; apply weakly, H; intuition lra.
Qed.

Lemma product_nonneg f a b : (forall k, integer k /\ a <= k /\ k <= b -> 0 <= f k) -> 0 <= product f a b.
Proof. apply (total_keeps (Rle 0)); intros; nra. Qed.

Lemma product_pos f a b : (forall k, integer k /\ a <= k /\ k <= b -> 0 < f k) -> 0 < product f a b.
Proof. apply (total_keeps (Rlt 0)); intros; nra. Qed.

Lemma sum_integer f a b : (forall k, integer k /\ a <= k /\ k <= b -> integer (f k)) -> integer (sum f a b).
Proof. apply (total_keeps integer); [ apply integer_IZR | exact (@add_integer) ]. Qed.

Lemma product_integer f a b : (forall k, integer k /\ a <= k /\ k <= b -> integer (f k)) -> integer (product f a b).
Proof. apply (total_keeps integer); [ apply integer_IZR | exact (@mul_integer) ]. Qed.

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

Lemma binomial_nonneg n k : 0 <= binomial n k.
Proof.
  unfold binomial; destruct Rle_dec; [ | lra ].
  apply weakly, mul_pos, inv_pos, mul_pos; apply factorial_pos.
Qed.

Lemma binomial_by_factorials n k :
  (k <= n -> binomial n k * factorial k * factorial (n + -1 * k) = factorial n) /\ (n < k -> binomial n k = 0).
Proof.
  unfold binomial; destruct Rle_dec; split; try lra; intros _; replace (n + -1 * k) with (n - k) by ring.
  field; generalize (factorial_pos k) (factorial_pos (n - k)); lra.
Qed.

Lemma binomial_none {n} : integer n /\ 0 <= n -> binomial n 0 = 1.
Proof.
  intros [_ H]; unfold binomial; destruct Rle_dec; [ | easy ].
  rewrite Rminus_0_r, (proj1 (factorial_start 0)) by easy; field; generalize (factorial_pos n); lra.
Qed.

Lemma binomial_next {n j v} k : integer n /\ 0 <= n -> binomial n j = v -> integer k -> 1 <= k /\ j = k - 1 ->
  binomial n k = v * (n - j) / k.
Proof.
  intros [N _] <- K [L ->]; unfold binomial; repeat destruct Rle_dec; try lra.
  - rewrite (factorial_step k), (factorial_step (n - (k - 1)));
      try lra; auto using sub_integer, integer_IZR.
    replace (-1 + k) with (k - 1) by ring; replace (-1 + (n - (k - 1))) with (n - k) by ring.
    field; generalize (factorial_pos (k - 1)) (factorial_pos (n - k)); lra.
  - replace (n - (k - 1)) with 0 by (generalize (integer_gap _ (sub_integer K N)); lra); lra.
Qed.
