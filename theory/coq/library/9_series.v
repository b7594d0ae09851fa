Definition summable (f : R -> R) (a : R) : Prop := exists s, infinite_sum (fun n => f (a + INR n)) s.

(* f a + f (a + 1) + ..., as Coquelicot defines it. *)
Definition series (f : R -> R) (a : R) : R := Series.Series (fun n => f (a + INR n)).

Definition ratio (g : R -> R) (q : R) : Prop := forall s, integer s /\ 0 <= s -> g (s + 1) = q * g s.

Lemma ratio_const c : ratio (fun _ => c) 1.
Proof. intros s _; ring. Qed.

Lemma ratio_mul {f g p q} : ratio f p -> ratio g q -> ratio (fun s => f s * g s) (p * q).
Proof. intros F G s S; rewrite F, G by easy; ring. Qed.

Lemma ratio_pow n {f p} : ratio f p -> ratio (fun s => f s ^ n) (p ^ n).
Proof. intros F s S; now rewrite F, Rpow_mult_distr. Qed.

Lemma ratio_inv {f p} : ratio f p -> ratio (fun s => / f s) (/ p).
Proof. intros F s S; now rewrite F, Rinv_mult. Qed.

Lemma ratio_exp e a r : (forall s, e s = a + r * s) -> ratio (fun s => exp (e s)) (exp r).
Proof. intros E s _; rewrite <- exp_plus, !E; f_equal; ring. Qed.

Lemma ratio_power_pos b e a r : (forall s, e s = a + r * s) -> 0 < b -> ratio (fun s => power b (e s)) (power b r).
Proof. intros E B s _; rewrite !power_by_exp, <- exp_plus, !E by easy; f_equal; ring. Qed.

Lemma ratio_power_natural b e a r : (forall s, e s = a + r * s) ->
  integer a /\ 0 <= a -> integer r /\ 0 <= r -> ratio (fun s => power b (e s)) (power b r).
Proof.
  intros E [A A'] [Q Q'] s [S S']; rewrite !E.
  destruct (natural_witness A A') as [i ->], (natural_witness Q Q') as [j ->], (natural_witness S S') as [n ->].
  rewrite (power_nat _ _ (j + (i + j * n))), (power_nat _ (INR j) j), (power_nat _ _ (i + j * n)), pow_add;
    rewrite ?plus_INR, ?mult_INR; lra.
Qed.

Lemma scaled_powers f c q s : Rabs q < 1 -> (forall n, f n = c * q ^ n) -> s = c * / (1 - q) -> infinite_sum f s.
Proof.
  intros Q F ->; apply (Un_cv_ext (fun n => c * sum_f_R0 (fun k => 1 * q ^ k) n)).
  - intro n; rewrite scal_sum; apply sum_eq; intros; rewrite F; ring.
  - apply CV_mult; [ intros e E; exists O; intros; now rewrite R_dist_eq | exact (GP_infinite q Q) ].
Qed.

Lemma geometric f a {g q} : ratio g q -> (forall s, integer s /\ 0 <= s -> f (a + s) = g s) ->
  Rabs q < 1 \/ g 0 = 0 -> summable f a /\ series f a = g 0 * / (1 - q).
Proof.
  intros G E H.
  assert (N : forall n, integer (INR n) /\ 0 <= INR n) by (split; [ apply integer_INR | apply pos_INR ]).
  assert (T : forall n, f (a + INR n) = g 0 * q ^ n).
  { intro n; rewrite E by easy; induction n; [ simpl; ring | rewrite S_INR, G, IHn by easy; simpl; ring ]. }
  assert (L : infinite_sum (fun n => f (a + INR n)) (g 0 * / (1 - q))).
  { destruct H as [H | H]; [ | apply (scaled_powers _ (g 0) 0 _) ]; [ apply (scaled_powers _ (g 0) q) | .. ];
      intros; rewrite ?T, ?Rabs_R0; try rewrite H; lra. }
  split; [ eexists; exact L | now apply Series.is_series_unique, Series.is_series_Reals ].
Qed.
